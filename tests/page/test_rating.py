import pytest
from playwright.sync_api import expect

from tests.page.steps import button, expect_list, link, open_why, rate, settle, stars

pytestmark = pytest.mark.browser

TASTE = {"Blade Runner": 5, "Aliens": 4.5, "The Matrix": 4, "Pretty Woman": 1.5, "The Notebook": 1}
LETTERBOXD = """Date,Name,Year,Letterboxd URI,Rating
2021-03-04,Inception,2010,,4.5
2021-03-05,Fight Club,1999,,2
2021-03-06,A Home Movie Of Ours,2020,,5
"""


def test_a_newcomer_rates_five_films_and_opens_an_explanation(visit, site, sample):
    page, history, before = visit(site), [], sample.stats()
    expect(page.get_by_text("synthetic ratings", exact=True)).to_be_visible()
    expect_list(page, sample.recommend(history=[]))

    for name, rating in TASTE.items():
        film = sample.find_item(name)
        rate(page, film.title, f"{rating} of 5")
        history.append({"item": film.item, "rating": rating})
        expect_list(page, sample.recommend(history=history))

    [best] = sample.recommend(history=history, n=1, why=True)
    expect(page.locator(".ranking > li").first).to_contain_text(best.why)
    source = best.reasons[0]
    open_why(page).locator(f"[data-id='{source.source}'] a").click()
    expect(page.locator("h1")).to_have_text(source.name)
    assert sample.stats() == before


def test_a_guests_ratings_outlast_a_reload_and_move_to_a_new_user(visit, site, sample):
    page = visit(site)
    rate(page, "Inception (2010)", "4.5 of 5")
    page.reload()
    button(page, "Save as a user").click()
    page.get_by_label("Name").fill(sample.users(1)[0].user)
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text("exists already")

    page.get_by_label("Name").fill("Zoë / 1")
    button(page, "Create").click()
    expect(page.locator("h1")).to_have_text("For Zoë / 1")
    rate(page, "Fight Club (1999)", "2 of 5")
    stored = {each.item: each.rating for each in sample.ratings("Zoë / 1")}
    assert stored == {"inception": 4.5, "fight-club": 2}
    expect_list(page, sample.recommend("Zoë / 1"))

    link(page, "Ratings").click()
    expect(page.locator("h1")).to_have_text("Ratings of Zoë / 1")
    button(stars(page, "Fight Club (1999)"), "2 of 5").click()
    expect(page.locator("#toast")).to_have_text("Took back Fight Club (1999).")
    assert [each.item for each in sample.ratings("Zoë / 1")] == ["inception"]


def test_the_keyboard_is_enough(visit, site, sample):
    page = visit(site)
    settle(page)
    page.get_by_label("Search films").focus()
    for key in ("Tab", "Tab", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect_list(page, sample.recommend(ratings={sample.search()[0].item: 4.5}))

    page.locator(".ranking .film").first.focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".explanation svg")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.locator(".explanation a").first).to_be_focused()


@pytest.mark.parametrize("dropped", [False, True])
def test_an_export_becomes_a_list(visit, site, sample, dropped):
    page = visit(site)
    settle(page)
    if dropped:
        transfer = page.evaluate_handle(
            """text => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], "ratings.csv"));
                return transfer;
            }""",
            LETTERBOXD,
        )
        page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    else:
        page.get_by_role("button", name="Letterboxd").click()
        file = {"name": "ratings.csv", "mimeType": "text/csv", "buffer": LETTERBOXD.encode()}
        page.get_by_label("Your export").set_input_files(file)
    expect(page.get_by_role("dialog")).to_contain_text("Matched 2 films from 3 rows.")
    expect(page.get_by_role("dialog")).to_contain_text("A Home Movie Of Ours")
    button(page, "Use these ratings").click()
    history = [
        {"item": "inception", "rating": 4.5, "timestamp": "2021-03-04"},
        {"item": "fight-club", "rating": 2, "timestamp": "2021-03-05"},
    ]
    expect_list(page, sample.recommend(history=history))


def test_an_export_with_unclear_dates_and_a_bad_row_can_still_be_used(visit, site):
    text = "Date,Name,Year,Rating\n3/4/2021,Inception,2010,4.5\n3/5/2021,Fight Club,1999,meh\n"
    page = visit(site)
    page.get_by_role("button", name="Letterboxd").click()
    file = {"name": "ratings.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Your export").set_input_files(file)
    button(page, "Day first").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 row not readable")
    button(page, "Use these ratings").click()
    link(page, "1 rating").click()
    expect(page.locator(".rows")).to_contain_text("Apr 3, 2021")


def test_a_guests_link_shows_the_same_list_and_keeps_the_readers_ratings(visit, site, sample):
    page = visit(site, permissions=["clipboard-read", "clipboard-write"])
    history = [{"item": item, "rating": 5} for item in ("titanic", "inception")]
    for step in history:
        rate(page, sample.item(step["item"]).title, "5 of 5")
    page.get_by_label("Genre", exact=True).select_option("Crime")
    button(page, "Copy a link to this view").click()
    expect(button(page, "Copied")).to_be_visible()

    other = visit(site)
    rate(other, "Forrest Gump (1994)", "4 of 5")
    other.goto(page.evaluate("navigator.clipboard.readText()"))
    expect_list(other, sample.recommend(history=history, genre="Crime"))
    link(other, "Rate as a guest").click()
    expect_list(other, sample.recommend(ratings={"forrest-gump": 4}))
