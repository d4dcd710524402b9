"""What the page says of scripted games, and how one moves through them."""

import base64
import io
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from PIL import Image

GRAPH = """\
    tasks:
      enter: {done: obs == 2, reward: 3, progress: obs}
      leave:
        done: obs == 5
        reward: 7
        progress: 10 * obs
        forbid: [{when: obs == 1, actions: [right]}, {when: obs == 3, actions: [left, right]}]
        prefer: [{when: obs == 1, actions: [right], reward: 0.25}]
    constraints:
      keep_off: {never: obs == 2, penalty: 2}
"""
COIN = "tasks: {coin: {done: obs == 1, reward: 1}}"


def rewards(page):
    rows = (row.split("\t") for row in page.locator("#rewards tbody tr").all_inner_texts())
    return {name: tuple(cells) for name, *cells in rows}


def go(page, step):
    page.locator("#scrubber").fill(str(step))


def test_a_step_says_what_was_played_what_spoke_against_it_and_who_paid(opened, scripted_page):
    path = scripted_page(GRAPH, "R", plugins=["shaping", "masking"], gamma=0.5)
    with opened(path, "#game=1&step=1") as page:
        assert page.inner_text("#played").startswith("Played right")
        assert page.inner_text("#q .chosen .note") == "played masked1"
        assert page.inner_text("#bans") == "right: masked by the forbid rule of leave when obs == 1 (line 7)."
        assert rewards(page) == {
            "environment": ("0", "0"),
            "enter done": ("3", "3"),
            "leave done": ("0", "0"),
            "enter progress": ("0", "0.5"),
            "leave progress": ("0", "5"),
            "leave prefer rules": ("0.25", "0.25"),
            "keep_off broken": ("-2", "-2"),
            "total": ("1.25", "6.75"),
        }
        go(page, 2)
        assert "enter is done after action right at step 1, and paid 3." in page.inner_text("#events")
        assert rewards(page)["leave progress"] == ("-5", "0")
        go(page, 3)
        assert "would leave no action, so it was ignored" in page.inner_text("#bans")
        assert page.locator("#q .masked").count() == 0
        go(page, 5)
        assert page.inner_text("#played") == "Nothing was played: the game has ended."
        assert rewards(page)["leave done"] == ("\u2013", "7")


def test_an_audited_graph_is_not_said_to_have_masked_or_paid(opened, scripted_page):
    own = "tasks: {mine: {done: obs == 2, reward: 4, forbid: [left]}}"
    path = scripted_page(own, "R", against=GRAPH, plugins=["shaping", "masking"])
    with opened(path, "#game=1&step=1") as page:
        assert page.locator("#bans li").all_inner_texts() == [
            "left: masked by the forbid rule of mine (task on line 1 of the run's graph).",
            "right: forbidden by the forbid rule of leave when obs == 1 (line 7 of the audited graph), "
            "which no mask applied.",
        ]
        assert page.inner_text("#q .chosen .note") == "played forbidden2"
        assert rewards(page) == {"environment": ("0", "0"), "mine done": ("4", "4"), "total": ("4", "4")}
        assert "The run's own shaping was not checked" in page.inner_text("#audit")


def test_each_task_is_named_beside_its_milestone(opened, scripted_page):
    graph = "tasks: {key: {done: obs == 1}, door: {needs: [key], done: obs == 3}}"
    with opened(scripted_page(graph, "R", plugins=["milestones"]), "#game=1&step=2") as page:
        paid = rewards(page)
        assert list(paid) == ["environment", "key (milestones)", "door (milestones)", "total"]
        assert (paid["key (milestones)"], paid["door (milestones)"]) == (("0", "1"), ("1", "1"))
        go(page, 3)
        assert page.inner_text("#events") == "door is done after action right at step 2, and paid 1."


def test_a_rule_that_moved_is_the_same_rule_and_each_line_can_be_read(opened, scripted_page):
    own = "tasks: {go: {forbid: [{when: obs == 1, actions: [left]}]}}"
    edited = "# <b>\ntasks:\n  go:\n    forbid: [{when: obs==1, actions: [left, right]}]"
    with opened(scripted_page(own, "R", against=edited, plugins=["masking"]), "#game=1&step=1") as page:
        assert [ban.partition(" by ")[0] for ban in page.locator("#bans li").all_inner_texts()] == [
            "left: masked",
            "right: forbidden",
        ]
        for link, line in zip(page.locator("#bans a").all(), [own, edited.splitlines()[3]], strict=True):
            link.click()
            assert page.inner_text(":focus") == line
        assert page.inner_text("#audited-line-1") == "# <b>"


def test_a_graph_with_only_another_layout_is_the_runs_own(opened, scripted_page):
    own = "tasks: {coin: {done: obs == 1, reward: 1, forbid: [left]}}"
    edited = "# Mine.\ntasks:\n  coin: {done: 'obs == 1', reward: 1, forbid: [left]}"
    with opened(scripted_page(own, "RL", against=edited, plugins=["masking", "shaping"])) as page:
        assert page.inner_text("#bans") == "left: masked by the forbid rule of coin (task on line 3)."
        assert page.locator(".lines li").all_inner_texts() == edited.splitlines()
        assert "Farming. Task 'coin' paid" in page.inner_text("#findings")


def test_numbers_show_no_noise_and_lose_no_units(opened, scripted_page):
    graph = """\
        facts: {noise: 0.1 * 3 - 0.3, small: 0.00001 * obs, large: 1234567 * obs}
        tasks: {walk: {progress: obs / 7}}
    """
    with opened(scripted_page(graph, "R", plugins=["shaping"], gamma=1), "#game=1&step=1") as page:
        assert page.locator("#facts dd").all_inner_texts() == ["0", "0.00001", "1234567", "1"]
        go(page, 5)
        assert rewards(page)["walk progress"][1] == "0"


def test_a_product_mask_and_a_clipped_reward_are_told_as_such(opened, scripted_page):
    settings = {"masking": {"form": "product"}, "clip_rewards": True, "env_options": {"step_cost": 3}}
    with opened(
        scripted_page("tasks: {go: {forbid: [right]}}", "R", plugins=["masking"], **settings)
    ) as page:
        assert page.inner_text("#bans").endswith("This mask only sets the Q-value to 0.")
        assert rewards(page)["environment"] == ("-1", "-1")
        assert page.inner_text("#raw-reward") == "The score changes by -3, which reaches the agent as -1."


def test_no_check_is_reported_that_was_not_made(opened, scripted_page):
    with opened(scripted_page(None, "L", episodes=2, steps=50), "#game=2&step=10") as page:
        assert "none found" not in page.inner_text("body").lower()
        assert page.inner_text("#no-farming").startswith("Not checked")
        assert page.inner_text("#checks").count("not checked, as there is no graph") == 3
        assert page.locator("#game option").all_inner_texts() == [
            "Game 1: score 0, 40 steps, time limit",
            "Game 2: unfinished, score 0 after 10 steps",
        ]
        assert "the recording stops here" in page.inner_text("#played")
    with opened(scripted_page(COIN, "R", plugins=["shaping"])) as page:
        assert page.inner_text("#no-farming") == "None found in what the run was paid."
        assert page.locator("#checks li").all_inner_texts() == [
            "Abandoned tasks: none found.",
            "Broken constraints: not checked, as the graph has no constraint.",
            "Forbidden actions: not checked, as the graph has no forbid rule.",
        ]
    with opened(scripted_page(COIN, "RL")) as page:
        assert "Farming. Task 'coin' would have paid" in page.inner_text("#findings li")
        assert "would have risen by 20" in page.inner_text("#farming")


@pytest.fixture(scope="module")
def busy(scripted_page):
    graph = "tasks: {coin: {done: obs == 1, reward: 1}, tick: {done: steps % 10 == 0}}"
    return scripted_page(graph, "RL", episodes=2, plugins=["shaping"])


def test_one_jumps_along_one_lane(opened, busy):
    with opened(busy) as page:
        page.click("#lanes button:text('tick')")
        for _ in range(3):
            page.keyboard.press("Shift+ArrowRight")
        assert (page.inner_text("#step"), page.inner_text("#count")) == ("30", "3 of 4")
        page.select_option("#lane", "All lanes")
        page.click("#previous-event")
        assert page.inner_text("#step") == "29"


def test_other_keys_are_left_to_menus_and_to_scrolling(opened, busy):
    with opened(busy, height=300) as page:
        page.keyboard.press("Space")
        page.wait_for_function("() => scrollY > 0")
        assert page.inner_text("#play") == "Play"
        page.focus("#game")
        page.keyboard.press("ArrowDown")
        assert page.url.endswith("#game=2&step=0")
        page.focus("#scrubber")
        page.keyboard.press("ArrowRight")
        assert page.url.endswith("#game=2&step=1")
        page.evaluate("document.activeElement.blur(); scrollTo(0, 1e6)")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#step") == "1"


def test_the_arrows_step_whatever_overflows_and_has_the_focus(opened, scripted_page):
    needs = ", ".join(f"obs != {number}" for number in range(12))
    with opened(scripted_page(f"tasks: {{wide: {{needs: [{needs}]}}}}", "RL"), width=320) as page:
        page.evaluate("document.getElementById('count').textContent = '1000 of 1125'")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.evaluate("(e => e.scrollWidth > e.clientWidth)(document.getElementById('graph'))")
        page.evaluate("document.querySelector('h1').style.width = '900px'")
        for step, part in enumerate(["body", "#graph", "#play"], 1):
            page.focus(part)
            page.keyboard.press("ArrowRight")
            assert page.inner_text("#step") == str(step)


def test_a_narrow_window_shows_the_controls_with_all_q_values(opened, scripted_page):
    path = scripted_page(None, lambda *_: 0, env="ALE/Seaquest-v5", steps=3)
    with opened(path, width=375, height=667) as page:
        page.evaluate("document.getElementById('q').scrollIntoView(false)")
        bar, table = (page.locator(name).bounding_box() for name in ("#bar", "#q"))
        assert 0 <= bar["y"] < bar["y"] + bar["height"] <= table["y"]
        assert page.evaluate("document.documentElement.scrollWidth") == 375


class Painter(gymnasium.Env):
    """Renders `drawings[step]`, or raises it."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    drawings = ()

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 0.0, self.steps == len(self.drawings) - 1, False, {}

    def render(self):
        if isinstance(drawing := self.drawings[self.steps], Exception):
            raise drawing
        return drawing


class Screen(gymnasium.Env):
    """Its observation is an image, but it cannot render."""

    observation_space = gymnasium.spaces.Box(0, 255, (84, 84), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.full((84, 84), 7, np.uint8), {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


gymnasium.register("ExplainPainter-v0", Painter)
gymnasium.register("ExplainScreen-v0", Screen)


def test_the_cause_of_a_mask_is_ringed_on_the_frame(opened, scripted_page, monkeypatch, tmp_path):
    (tmp_path / "dodger.py").write_text(
        "import tidqn\n"
        "class Dodger(tidqn.Plugin):\n"
        "    @tidqn.hookimpl\n"
        "    def mask_actions(self, moment):\n"
        "        self.causes = {'a rock': [1]} if moment.step.first[0] else {}\n"
        "        return [[True, not self.causes]]\n"
        "    @tidqn.hookimpl\n"
        "    def explain_mask(self):\n"
        "        return self.causes\n"
        "    @tidqn.hookimpl\n"
        "    def locate_objects(self):\n"
        "        return dict.fromkeys(['rock', *self.causes], [[20, 30, 10, 10]])\n"
    )
    monkeypatch.setattr(Painter, "drawings", [np.zeros((64, 64, 3), np.uint8)] * 3)
    path = scripted_page(None, "L", env="ExplainPainter-v0", plugins=[str(tmp_path / "dodger.py")])
    beside = "[...document.getElementById('frame').getContext('2d').getImageData(192, 350, 1, 1).data]"
    with opened(path) as page:
        assert page.inner_text("#bans") == "Action 1: masked by a rock."
        assert "a rock" not in page.inner_text("#kinds")
        for step, colour in enumerate([[0xB3, 0x26, 0x1E], [0, 0, 0]]):
            go(page, step)
            page.wait_for_selector(f"#frame[data-moment='{step}']")
            assert page.evaluate(beside)[:3] == colour


def test_the_networks_input_stands_in_under_its_own_name(opened, scripted_page):
    with opened(scripted_page(None, "L", env="ExplainScreen-v0", observe="pixels")) as page:
        page.wait_for_selector("#frame[data-moment]")
        assert page.inner_text("#frame-panel h2") == "Frame the network's input"
        assert (
            page.evaluate(
                "document.getElementById('frame').getContext('2d').getImageData(9, 9, 1, 1).data[0]"
            )
            == 7
        )


def test_each_step_has_its_own_frame_or_the_reason_for_none(opened, scripted_page, monkeypatch):
    drawings = [None, np.full((10, 20), 0.2), OSError("no screen"), [np.full((40, 10, 3), 9)], "+--+"]
    monkeypatch.setattr(Painter, "drawings", drawings)
    with opened(scripted_page(None, "L", env="ExplainPainter-v0")) as page:
        for step, cause in [(0, "gave None"), (2, 'stopped with the error "no screen"'), (4, "gave text")]:
            go(page, step)
            page.wait_for_selector(f"#frame[data-moment='{step}']")
            assert f"no frame for this step: its render() {cause}" in page.inner_text("#gap")
        for step, size, grey in [(1, (20, 10), 51), (3, (10, 40), 9)]:
            go(page, step)
            page.wait_for_selector(f"#frame[data-moment='{step}']")
            drawn = base64.b64decode(page.evaluate("document.getElementById('frame').toDataURL()")[22:])
            image = Image.open(io.BytesIO(drawn))
            assert image.getbbox() == (0, 0, 16 * size[0], 16 * size[1])
            assert image.getpixel((5, 5)) == (grey, grey, grey, 255)
            assert page.is_hidden("#gap")


def test_an_environment_that_never_draws_gets_a_plain_sentence(scripted_page, monkeypatch):
    assert (
        "no frame to show: it has no render mode &#39;rgb_array&#39;." in scripted_page(None, "R").read_text()
    )
    monkeypatch.setattr(Painter, "drawings", ["+--+"] * 2)
    page = scripted_page(None, "L", env="ExplainPainter-v0")
    assert "no frame to show: its render() gave text, not an image." in page.read_text()
