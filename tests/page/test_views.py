import pytest
from playwright.sync_api import expect

from reelgraph.methods.registry import METHODS
from tests.page.steps import button, expect_list, link, open_why, settle

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
# The pairs of labels in a picture that overlap, as the browser really set them.
OVERLAPS = """picture => {
    const labels = [...picture.querySelectorAll("text")];
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    return labels.flatMap((one, place) => labels.slice(0, place)
        .filter(other => meet(one.getBoundingClientRect(), other.getBoundingClientRect()))
        .map(other => [one.textContent, other.textContent]));
}"""


@pytest.fixture(scope="module")
def user(sample):
    return next(each.user for each in sample.users() if each.ratings > 50)


def test_every_method_lists_and_draws(visit, site, sample, user):
    page = visit(site)
    button(page, "Guest").click()
    page.get_by_label("Find a user").fill(user)
    page.get_by_role("dialog").get_by_role("button", name=user).first.click()
    expect_list(page, sample.recommend(user))
    for method in METHODS.keys() - {"avoid", "opposite"}:
        page.get_by_label("Method").select_option(method)
        expect_list(page, sample.recommend(user, method=method))
        settle(page)
        assert open_why(page).evaluate(OVERLAPS) == []
        page.get_by_role("button", name="Why").first.click()


def test_options_and_filters_reach_the_list_the_cypher_and_the_address(visit, site, sample, user):
    page = visit(f"{site}/#/?user={user}&method=pearson")
    page.get_by_label("Genre", exact=True).select_option("Comedy")
    button(page, "Options").click()
    page.get_by_label("neighbors").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("neighbors")
    page.get_by_label("neighbors").fill("37")
    page.keyboard.press("Enter")
    request = {"method": "pearson", "neighbors": 37, "genre": "Comedy"}
    expect_list(page, sample.recommend(user, **request))
    open_why(page)
    button(page, "Cypher").click()
    expect(page.locator("pre")).to_have_text(sample.show_cypher(user, **request))

    again = visit(page.url)
    expect_list(again, sample.recommend(user, **request))
    expect(again.locator(".explanation svg")).to_be_visible()


def test_the_filter_fields_come_from_the_service(visit, site, sample, user):
    page = visit(f"{site}/#/?user={user}")
    first, second = (each.item for each in sample.recommend(user, 2, min_year=2005))
    button(page, "Filters").click()
    for label, text in (("min year", "2005"), ("exclude", f"{first}, {second}")):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
    page.get_by_label("include rated", exact=True).select_option("yes")

    expected = sample.recommend(user, min_year=2005, exclude=[first, second], include_rated=True)
    expect_list(page, expected)
    expect_list(visit(page.url), expected)


def test_two_methods_stand_side_by_side(visit, site, sample, user):
    page = visit(f"{site}/#/compare?user={user}")
    left, right = sample.recommend(user), sample.recommend(user, method="paths")
    expect_list(page.get_by_label("The left method"), left)
    expect_list(page.get_by_label("The right method"), right)
    both = {each.item for each in left} & {each.item for each in right}
    expect(page.locator(".both")).to_have_count(2 * len(both))


def test_a_warning_shows_the_rating_that_it_predicts(visit, site, sample, user):
    page, warnings = visit(f"{site}/#/avoid?user={user}"), sample.avoid(user, why=True)
    expect_list(page, warnings)
    expect(page.get_by_text(warnings[0].why).first).to_be_visible()
    assert open_why(page).evaluate(OVERLAPS) == []


def test_a_reason_leads_to_a_user_and_the_films_shared(visit, site, sample, user):
    page = visit(f"{site}/#/?user={user}")
    page.get_by_label("Method").select_option("pearson")
    expect_list(page, found := sample.recommend(user, method="pearson", why=True))
    settle(page)
    other = found[0].reasons[0]
    open_why(page).locator(f"[data-id='{other.source}'] a").click()
    shared = sample.compare(user, other.source)
    expect(page.locator("h1")).to_have_text(other.name)
    expect(page.get_by_role("heading", name=f"{len(shared)} films in common")).to_be_visible()
    expect(page.locator(".scatter circle")).to_have_count(len({each[2:] for each in shared}))


def test_similar_and_opposite_users_are_listed(visit, site, sample, user):
    page = visit(f"{site}/#/people?user={user}")
    found = [*sample.neighbors(user), *sample.neighbors(user, opposite=True)]
    names = [each.name or f"User {each.user}" for each in found]
    expect(page.locator(".rows .film")).to_have_text(names)


def test_a_film_has_its_like_and_its_people(visit, site, sample):
    page, director = visit(f"{site}/#/items/inception"), sample.item("inception").credits[0]
    similar = [each.title for each in sample.similar("inception", 8)]
    expect(page.locator(".card .film")).to_have_text(similar)
    page.get_by_label("Show", exact=True).select_option("2")
    expect(page.locator(".graph [data-kind=item]").nth(1)).to_be_visible()
    page.locator(".graph [data-kind=director] a").click()
    expect_list(page, sample.recommend(ratings={}, person=director.person))
    page.get_by_role("link", name="remove this filter").click()
    expect_list(page, sample.recommend(ratings={}))


def test_every_view_fits_a_phone_and_needs_no_other_server(visit, site, sample, user):
    page, requests = visit("about:blank", **PHONE), []
    page.on("request", lambda request: requests.append(request.url))
    other = sample.neighbors(user)[0].user
    for view in ("", "compare", "avoid", "people", "ratings", "items/inception", f"users/{other}"):
        page.goto("about:blank")
        page.goto(f"{site}/#/{view}?user={user}")
        settle(page)
        if page.locator(".ranking").count():
            open_why(page)
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
    assert all(url.startswith(site) for url in requests)


def test_the_theme_follows_the_system_until_one_is_chosen(visit, site):
    page, light, dark = visit(site, color_scheme="dark"), "rgb(248, 244, 237)", "rgb(20, 18, 17)"
    settle(page)
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Light theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_empty_and_failed_views_say_what_to_do(visit, site):
    page = visit(f"{site}/#/?user=nobody-at-all")
    expect(page.get_by_role("alert")).to_contain_text("Unknown user 'nobody-at-all'")
    link(page, "Back to the start").click()
    page.get_by_label("Search films").fill("qqqqzzzz")
    expect(page.locator(".empty")).to_contain_text("No title is like")
    link(page, "People").click()
    expect(link(page, "Find films to rate")).to_be_visible()


def test_the_page_recovers_when_the_service_is_back(visit, site, sample):
    page = visit(site)
    settle(page)
    page.context.set_offline(True)
    page.get_by_label("Genre", exact=True).select_option("Comedy")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    button(page, "Try again").click()
    expect_list(page, sample.recommend(ratings={}, genre="Comedy"))
