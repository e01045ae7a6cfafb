"""Databases and services unlike the sample's."""

from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

import reelgraph
from reelgraph import Scale
from reelgraph.drawing.layout import number
from tests.page.steps import button, expect_list, link, open_why, rate, settle, stars
from tests.server.running import running
from tests.support import graph_of

pytestmark = pytest.mark.browser

MARKUP = "<marquee>Tom & \"Jerry\"</marquee> <img src='x'>"
ODD_ID = "a/b?c#d=é %"
LONG_TITLES = [
    "千と千尋の神隠し" * 6,
    "Иван Васильевич меняет профессию" * 3,
    "W" * 90,
    "ذيب " * 30,
]
# The labels that reach beyond their boxes, as the browser really set them.
SPILLS = """picture => [...picture.querySelectorAll(".node text")]
    .filter(text => text.getBBox().width > text.parentNode.querySelector("rect").getBBox().width)
    .map(text => text.textContent)"""


def small_graph(path, scale, rating):
    """Everyone rated "first"; only "fan" rated "second"."""
    ratings = [("me", "first", rating), ("fan", "first", rating), ("fan", "second", rating)]
    return graph_of(path, scale=scale, ratings=ratings, items=[("first", "First")])


def test_markup_stays_text_and_long_titles_fit(visit, tmp_path):
    films = [ODD_ID, *LONG_TITLES]
    tables = {
        "items": [(ODD_ID, MARKUP), ("next", f"Next {MARKUP}")],
        "users": [(ODD_ID, MARKUP)],
        "people": [("p", MARKUP)],
        "genres": [(ODD_ID, MARKUP)],
        "credits": [(ODD_ID, "p", "actor", MARKUP)],
        "ratings": [(user, film, 5.0) for user in (ODD_ID, "fan") for film in films]
        + [("fan", "next", 5.0)],
    }
    with graph_of(tmp_path / "odd.db", **tables), running(tmp_path / "odd.db") as server:
        page = visit(f"{server.url}/#/?user={quote(ODD_ID, safe='')}&method=paths")
        expect(page.locator("h1")).to_have_text(f"For {MARKUP}")
        expect(page.locator(".ranking .film")).to_have_text([f"Next {MARKUP}"])
        picture = open_why(page)
        assert picture.evaluate(SPILLS) == []
        expect(page.locator("marquee, main img")).to_have_count(0)

        picture.locator("[data-kind=item][data-id^='a/b'] a").click()
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator(".graph .node > a > title").first).to_have_text(MARKUP)
        button(stars(page, MARKUP), "3 of 5").click()
        expect(page.locator("#toast")).to_have_text(f"Rated {MARKUP} 3.")
        expect(page.locator("marquee, main img")).to_have_count(0)


def test_stars_span_any_scale(visit, tmp_path):
    path = tmp_path / "jokes.db"
    with small_graph(path, Scale(-10, 10), 8.0) as graph, running(path) as server:
        page = visit(f"{server.url}/#/?user=me")
        rate(page, "second", "−4 of 10")
        assert graph.ratings("me")[0].rating == -4


def test_data_without_ratings_has_a_button_for_stars(visit, tmp_path):
    path = tmp_path / "plain.db"
    with small_graph(path, None, None) as graph, running(path) as server:
        page = visit(server.url)
        button(page.locator(".card"), "Seen it: First").click()
        expect_list(page, graph.recommend(ratings={"first": None}))
        expect(page.locator(".stars")).to_have_count(0)
        open_why(page)
        link(page, "People").click()
        expect(page.locator(".empty")).to_contain_text("only who saw what")


def test_a_shop_has_rules_and_links_of_its_own(visit, tmp_path):
    odd_brand = f"A|B, {MARKUP}"
    brands = {"mug": odd_brand, "cup": odd_brand, "jug": odd_brand, "pan": "Zeta", "pot": "Zeta"}
    with reelgraph.connect(path := tmp_path / "shop.db") as graph:
        rows = enumerate(brands.items())
        graph.update_items({"item": item, "brand": b, "price": at} for at, (item, b) in rows)
        graph.record_many([("me", "mug"), *(("fan", item, "purchase") for item in brands)])
        graph.refresh()
        with running(path) as server:
            page = visit(f"{server.url}/#/?user=me")
            button(page, "Filters").click()
            for label, text in (("where", "price>1, brand!=x\\,y"), ("boost", "brand=Zeta:9")):
                page.get_by_role("textbox", name=label).first.fill(text)
                page.keyboard.press("Enter")
            found = graph.recommend("me", where=["price>1", "brand!=x,y"], boost=["brand=Zeta:9"])
            expect_list(page, found)
            expect(page.locator(".notice")).to_contain_text("No item has the brand 'x,y'")
            settle(page)
            expect(open_why(page)).to_contain_text(f"score {number(found[0].score)}")

            page.goto(f"{server.url}/#/?user=me&method=content")
            expect(page.locator(".ranking > li").first).to_contain_text(odd_brand)
            open_why(page).locator("[data-kind=brand] a").click()
            expect(page.locator(".ranking .film")).to_have_text(["cup", "jug"])

            link(page.locator(".ranking"), "jug").click()
            expect(page.locator(".facts")).to_contain_text(f"brand{odd_brand}price2")
            expect(page.locator(".graph [data-kind=brand]")).to_be_visible()
            expect(page.locator("marquee, main img")).to_have_count(0)


def test_a_guest_can_drop_a_rating_whose_item_is_gone(visit, tmp_path):
    path = tmp_path / "gone.db"
    with small_graph(path, Scale(0, 5), 4.0) as graph, running(path) as server:
        graph.add_item("third", "Third")
        page = visit(server.url)
        for title in ("First", "Third"):
            rate(page, title, "5 of 5")
        graph.delete_item("third")
        page.reload()
        expect(page.locator(".notice")).to_contain_text("passed over: 'third'")
        button(page, "Drop the ratings that no longer fit").click()
        expect(link(page, "1 rating")).to_be_visible()


def test_a_read_only_service_with_a_token(visit, sample_file, sample):
    environment = {"REELGRAPH_TOKEN": "a-token-for-this-test"}
    with running(sample_file, "--read-only", environment=environment) as server:
        page = visit(server.url)
        page.get_by_label("Token", exact=True).fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The service refused that token.")
        page.get_by_label("Token", exact=True).fill(environment["REELGRAPH_TOKEN"])
        page.keyboard.press("Enter")

        rate(page, "Inception (2010)", "5 of 5")
        expect_list(page, sample.recommend(ratings={"inception": 5}))
        expect(page.get_by_text("read-only", exact=True)).to_be_visible()
        expect(button(page, "Save as a user")).to_have_count(0)

        user = sample.users(1)[0].user
        page.goto(f"{server.url}/#/?user={quote(user)}")
        expect_list(page, sample.recommend(user))
        expect(page.locator(".stars")).to_have_count(0)


def test_a_guests_ratings_stay_with_their_database(visit, tmp_path):
    one, other = tmp_path / "one.db", tmp_path / "other.db"
    small_graph(one, Scale(0, 5), 4.0).close()
    graph_of(other, items=[("first", "Another film")], ratings=[("u", "first", 4.0)]).close()
    with running(one) as server:
        page, port = visit(server.url), urlsplit(server.url).port
        rate(page, "First", "5 of 5")
        settle(page)
    for path, kept in ((other, 0), (one, 1)):
        with running(path, "--port", port):
            page.reload()
            settle(page)
            expect(link(page, "1 rating")).to_have_count(kept)
