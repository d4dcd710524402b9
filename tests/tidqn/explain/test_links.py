"""The page's address and history, in Chromium and in Firefox."""

import time

import pytest

GRAPH = "tasks: {coin: {done: obs == 1, reward: 1}, leave: {done: obs == 5}}"
PLACE = """[document.body?.dataset.ready && location.hash, document.getElementById('game')?.selectedIndex + 1,
    Number(document.getElementById('step')?.textContent)]"""


class Tab:
    """What the tests need of either browser."""

    def shows(self, game, step):
        wanted, deadline = [f"#game={game}&step={step}", game, step], time.monotonic() + 30
        while (place := self.evaluate(PLACE)) != wanted and time.monotonic() < deadline:
            time.sleep(0.02)
        assert place == wanted

    def visible_text(self, name):
        return self.evaluate(f"(e => e.hidden ? '' : e.innerText)(document.getElementById('{name}'))")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.goto, self.click, self.evaluate = page.goto, page.click, page.evaluate
        self.back, self.forward, self.reload = page.go_back, page.go_forward, page.reload
        self.press_right = lambda selector: page.press(selector, "ArrowRight")


class FirefoxTab(Tab):
    def __init__(self, browser):
        self.goto, self.back, self.forward = browser.navigate, browser.go_back, browser.go_forward
        self.reload = browser.refresh
        self.click = lambda selector: browser.find_element("css selector", selector).click()
        self.press_right = lambda selector: browser.find_element("css selector", selector).send_keys("\ue014")
        self.evaluate = lambda script: browser.execute_script(f"return {script}", sandbox=None)


@pytest.fixture(scope="module")
def url(scripted_page):
    """Two games of 40 steps, in which the coin is taken at each odd step."""
    return scripted_page(
        GRAPH, lambda step, _: 1 - step.observation[0], episodes=2, plugins=["shaping"]
    ).as_uri()


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    browser = request.getfixturevalue(request.param)
    if request.param == "firefox":
        browser.navigate("about:blank")
        yield FirefoxTab(browser)
    else:
        with browser.new_page() as page:
            yield ChromiumTab(page)


def test_reload_back_and_forward_return_to_their_steps(tab, url):
    tab.goto(url)
    tab.shows(1, 0)
    tab.goto(url + "#game=2&step=7")
    tab.shows(2, 7)
    for _ in range(3):
        tab.click("#forward")
    tab.click("#lanes button")
    tab.click("#next-event")
    tab.shows(2, 11)
    tab.reload()
    tab.shows(2, 11)
    assert tab.evaluate("document.getElementById('lane').value") == "coin"
    for place in ((2, 10), (2, 7), (1, 0)):
        tab.back()
        tab.shows(*place)
    tab.forward()
    tab.shows(2, 7)


def test_links_within_the_page_keep_the_step_in_the_address(tab, url):
    tab.goto(url + "#step=6&game=2")
    tab.shows(2, 6)
    tab.click("header a")
    tab.shows(2, 6)
    assert tab.evaluate("[scrollY > 0, document.activeElement.id]") == [True, "audit"]
    tab.click(".deviations a")
    tab.shows(1, 40)
    assert tab.evaluate("document.activeElement.id") == "player"
    tab.back()
    tab.shows(2, 6)


def test_an_arrow_in_a_menu_or_on_the_slider_moves_one_step_and_nothing_else(tab, url):
    tab.goto(url)
    tab.shows(1, 0)
    for step, control in enumerate(["#game", "#lane", "#scrubber"], 1):
        tab.press_right(control)
        tab.shows(1, step)
    assert tab.evaluate("document.getElementById('lane').value") == "All lanes"


def test_a_link_to_a_step_that_the_page_lacks_says_so(tab, url):
    for fragment, place, complaint in [
        ("#game=2&step=41", (2, 40), "step 41 of game 2, but this page has its steps 0 to 40"),
        ("#game=3&step=1", (1, 0), "game 3, but this page has games 1 to 2"),
        ("#game=0&step=1", (1, 0), "game 0, but"),
        ("#game=2&step=-1", (1, 0), "names no step"),
    ]:
        tab.goto(url + fragment)
        tab.shows(*place)
        assert complaint in tab.visible_text("bad-link")
        tab.click("#forward" if place[1] == 0 else "#back")
        assert tab.visible_text("bad-link") == ""


def test_the_address_outlasts_more_moves_than_a_browser_lets_it_make(tab, url):
    tab.goto(url)
    tab.shows(1, 0)
    tab.evaluate(
        """Array.from({length: 418}, (_, move) => {
            const scrubber = document.getElementById('scrubber');
            scrubber.value = move % 40;
            return scrubber.dispatchEvent(new Event('input'));
        }).length"""
    )
    tab.shows(1, 17)
    tab.back()
    tab.shows(1, 0)


def test_the_address_follows_play(tab, url):
    tab.goto(url + "#game=1&step=35")
    tab.shows(1, 35)
    tab.click("#play")
    tab.shows(1, 40)
    tab.back()
    tab.shows(1, 35)
