import numpy as np
import pytest

from tidqn.explain.audit import audit
from tidqn.explain.sketch import sketch

ADVICE = """
facts: {cell: obs + 0}
advice:
  - {when: cell == 1, action: left}
  - {when: cell < 4, action: right}
"""


def rightwards(step, draws):
    return 1


@pytest.mark.parametrize("settings", [{"variant": "taught"}, {"variant": "baseline"}, {"against": ADVICE}])
def test_departures_are_counted_among_the_advised_steps(scripted, settings):
    recording, _ = scripted(None if "against" in settings else ADVICE, rightwards, episodes=2, **settings)
    found = audit(recording.trace)
    assert found.as_json()["advice"] == {"advised": 8, "departed": 2, "share": 0.25, "departures": [[1], [1]]}
    assert found.summary()[2:] == ["The agent departed from the advice on 2 of 8 advised steps (25.0%)."]


def test_random_actions_and_masked_advice_are_no_departures(scripted):
    def obedient(step, draws):
        return int(draws[0] >= 0.01)

    trace = scripted("advice: [right]", obedient, episodes=80, variant="taught")[0].trace
    assert (trace.action[~trace.last] == 0).any()
    assert audit(trace).advice.departed == 0
    masked = "advice: [left]\ntasks: {go: {forbid: [left]}}"
    found = audit(scripted(masked, rightwards, variant="taught")[0].trace)
    assert found.summary()[-1] == "The advice applied on no step."
    assert audit(scripted(None, rightwards)[0].trace).advice is None


def test_agreement_is_measured_on_steps_that_the_tree_never_saw(scripted):
    random = np.random.default_rng(0)
    dithering = {"env": "MountainCar-v0", "steps": 150}
    found = sketch(scripted(None, lambda *_: random.integers(3), **dithering)[0])
    assert found.leaves >= 8
    assert found.agreement < 0.5
    assert sketch(scripted(None, rightwards)[0]) is None


def test_the_page_marks_departures_and_draws_the_tree_and_both_maps(scripted_page, opened):
    graph = """
    actions: [left, <b>coast</b>, right]
    facts: {speed: "obs[1]"}
    advice: [{when: speed > -0.02, action: right}]
    """

    def swinging(step, draws):
        place, speed = step.observation[0]
        return 0 if speed < 0 else 1 if place > -0.4 else 2

    with opened(scripted_page(graph, swinging, env="MountainCar-v0", variant="taught")) as page:
        assert page.inner_text("#lanes") == "departs from advice"
        page.click("#next-event")
        assert page.inner_text("#events").strip() == "Played <b>coast</b> where the advice is right."
        assert [text.strip() for text in page.locator("#q .note").all_inner_texts()] == [
            "",
            "played",
            "advised",
        ]
        assert "The agent departed from the advice on" in page.inner_text("#departures")
        assert "advise right if speed > -0.02" in " ".join(page.text_content("#graph").split())

        assert "tree of 3 leaves gives the agent's action on 100%" in page.inner_text("#agreement")
        tests = ["speed < 0", "speed >= 0", "obs[0] < -0.4", "obs[0] >= -0.4"]
        assert page.locator("#tree code").all_inner_texts() == tests
        assert page.locator("#tree strong").all_inner_texts() == ["left", "right", "<b>coast</b>"]
        agent, advice = (page.locator(f"#{who}-map td").all_inner_texts() for who in ("agent", "advice"))
        assert set(zip(agent, advice, strict=True)) == {
            ("", ""),
            ("0", "\N{EN DASH}"),
            ("0", "2"),
            ("1", "2"),
            ("2", "2"),
        }
        assert set(page.locator("#agent-map .departs").all_inner_texts()) == {"0", "1"}
        assert not page.locator("#policy b").count()
