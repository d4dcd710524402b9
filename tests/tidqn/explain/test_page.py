"""Real runs, explained and then opened in a browser."""

import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import tidqn
from tidqn.explain import explaining
from tidqn.files.claims import claim
from tidqn.teaching import registry

ODD = '</script><img src=x onerror="document.title=1"> {{ 7 * 7 }} é'
SMALL = {"hidden": [16], "envs": 4, "replay_size": 5000, "threads": 1}


def scrub(page, step):
    page.locator("#scrubber").fill(str(step))


@pytest.fixture(scope="module")
def seaquest(tmp_path_factory):
    """The page of an untrained agent, and the recording behind it."""
    config = tidqn.configure(plugins=["shaping", "masking", "options"], steps=8, frame_stack=2, **SMALL)
    run = tidqn.train(config, tmp_path_factory.mktemp("seaquest") / "run", progress=False)
    recordings, frames, record = [], [], explaining.record
    with pytest.MonkeyPatch.context() as patch:
        from tidqn.explain.frames import Film

        add = Film.add
        patch.setattr(Film, "add", lambda film, frame: (frames.append(frame), add(film, frame)))
        patch.setattr(explaining, "record", lambda *given: recordings.append(record(*given)) or recordings[0])
        path, _ = tidqn.explain_run(run, steps=150)
    return path, recordings[0], frames


def test_scrubbing_shows_each_steps_own_frame_facts_values_and_rewards(opened, seaquest):
    path, recording, frames = seaquest
    state = recording.trace.state
    masked = int(np.flatnonzero(~recording.mask.all(axis=1))[0]) if not recording.mask.all() else 0
    with opened(path) as page:
        assert "submarine" in page.inner_text("#kinds")
        page.uncheck("#boxes")
        for step in (149, 17, masked):
            scrub(page, step)
            page.wait_for_selector(f"#frame[data-moment='{step}']")
            drawn = base64.b64decode(page.evaluate("document.getElementById('frame').toDataURL()")[22:])
            np.testing.assert_array_equal(
                np.array(Image.open(io.BytesIO(drawn)))[1::3, 1::3, :3], frames[step]
            )
            shown = page.locator("#q td:nth-child(3)").all_inner_texts()
            np.testing.assert_allclose(np.array(shown, float), recording.q_values[step], rtol=1e-3)
            names = np.array(recording.trace.graph.action_names)
            assert page.locator("#q .masked th").all_inner_texts() == list(names[~recording.mask[step]])
            assert page.inner_text("#head") == recording.trace.graph.heads[recording.head[step]]
            facts = dict(
                zip(*(page.locator(f"#facts {t}").all_inner_texts() for t in ("dt", "dd")), strict=True)
            )
            assert float(facts["oxygen"]) == pytest.approx(state.values["oxygen"][step], abs=1e-3)
            assert page.locator("#graph .task.on").count() == state.eligible[step].sum()
            earned = recording.trace.learnt_reward + sum(recording.trace.shaping.values())
            total = page.locator("#rewards tbody tr:last-child td").first.inner_text()
            assert float(total) == pytest.approx(earned[step + 1], rel=1e-3)


def test_each_layer_has_a_map_and_a_click_goes_to_its_step(opened, seaquest):
    with opened(seaquest[0]) as page:
        layers = page.locator(".maps figcaption strong").all_inner_texts()
        assert layers == [*(f"head{head}.hidden.relu" for head in range(4)), "q"]
        assert "collect_divers" in page.inner_text(".maps .legend")
        reached = set()
        for corner in (10, 240):
            page.locator(".maps canvas").first.click(position={"x": corner, "y": corner})
            reached.add(page.inner_text("#step"))
        assert len(reached) == 2


def test_a_page_grows_slowly_enough_for_ten_thousand_steps(seaquest):
    assert not seaquest[1].camera.film.reduced
    assert seaquest[0].stat().st_size < 150 * 2500


@pytest.fixture(scope="module")
def farmer(tmp_path_factory):
    """An agent that was taught a coin which comes back, and so never leaves the corridor."""
    folder = tmp_path_factory.mktemp("farmer")
    tasks = {
        ODD: {"done": "obs == 1", "reward": 1},
        "leave": {"done": "obs == 5", "forbid": [{"when": "obs == 0", "actions": ["left"]}]},
    }
    (folder / "coin.yaml").write_text(json.dumps({"conditions": {"home": "obs == 0"}, "tasks": tasks}))
    learning = {"steps": 1500, "warmup": 100, "epsilon_steps": 500, "update_every": 4, "target_every": 50}
    config = tidqn.configure(
        env="ExplainCorridor-v0",
        graph=folder / "coin.yaml",
        plugins=["shaping", "masking"],
        **SMALL | learning | {"gamma": 0.9, "learning_rate": 0.01},
    )
    run = tidqn.train(config, folder / "run", progress=False)
    return run, *tidqn.explain_run(run, episodes=2)


def test_a_planted_fault_is_learnt_and_caught(farmer):
    _, path, audit = farmer
    assert audit.scores == [0, 0]
    assert [(farm.game, farm.node) for farm in audit.farming] == [(game, f"task '{ODD}'") for game in (1, 2)]
    stored = json.loads(path.with_name("audit.json").read_text())
    assert stored["deviations"][0]["kind"] == "farming"
    first = stored["findings"][0]
    assert list(first) == ["kind", "task", "line", "text", "try", "game", "step"]
    assert (first["kind"], first["task"], first["line"], first["step"]) == ("farming", ODD, 1, 1)
    assert audit.summary()[0].startswith("Finding 1: ")


def test_a_finding_links_to_its_line_and_its_step(opened, farmer):
    with opened(farmer[1]) as page:
        page.click("#findings a >> nth=0")
        assert page.evaluate("document.activeElement.id") == "own-line-1"
        page.click("#findings a >> nth=1")
        assert page.inner_text("#step") == "1"


def test_training_ends_with_what_its_logs_show(command, tmp_path):
    (tmp_path / "far.yaml").write_text("tasks: {travel: {done: obs == 9}}")
    options = [
        "--graph",
        tmp_path / "far.yaml",
        "--steps",
        400,
        "--set",
        "envs=1",
        "--out",
        tmp_path / "my run",
    ]
    *_, finding, remedy = command("train", "--env", "ExplainCorridor-v0", *options).stdout.splitlines()
    assert finding.startswith(f"Finding 1: {tmp_path}/far.yaml, line 1: Task 'travel' was done in none of")
    assert remedy == f"  Try: See what blocks it: `tidqn explain '{tmp_path}/my run'`"


def test_names_stay_text(opened, farmer):
    with opened(farmer[1]) as page:
        assert page.locator("img").count() == 0
        assert page.inner_text("#task") == page.inner_text("#tasks tbody th") == ODD
        assert ODD in page.inner_text("#farming")
        assert f"Add once: true to task '{ODD}'." in page.inner_text("#findings li")
        assert "no frame" in page.inner_text("#no-frame")


def test_the_panels_follow_the_step(opened, farmer):
    with opened(farmer[1]) as page:
        assert page.locator("#q .masked").inner_text().split()[::2] == ["left", "masked1"]
        assert page.locator("#graph .condition.on").count() == 1
        page.keyboard.press("ArrowRight")
        assert page.locator("#q .masked, #graph .condition.on").count() == 0
        assert page.locator("#graph .task.done").count() == 1
        scrub(page, 4)
        assert page.locator("#rewards tr", has_text=ODD).locator("td").all_inner_texts() == ["1", "3"]


def test_links_and_the_timeline_jump_to_events(opened, farmer):
    with opened(farmer[1], "#game=2&step=7") as page:

        def place():
            return page.input_value("#game")[:6], page.inner_text("#step")

        assert place() == ("Game 2", "7")
        page.click("#next-event")
        assert place() == ("Game 2", "9")
        for _ in range(2):
            page.click(".deviations a")
            assert place() == ("Game 1", "40")
            assert "leave was eligible for 40 steps and not done. Time ran out." in page.inner_text("#events")
            width = page.locator("#timeline").bounding_box()["width"]
            page.click("#timeline", position={"x": width * 3 / 40 + 2, "y": 8})
            assert place() == ("Game 1", "3")


def test_another_graph_is_audited_with_its_own_extractor(command, farmer, tmp_path):
    (tmp_path / "far.py").write_text(
        "import tidqn\n"
        "class Far(tidqn.Plugin):\n"
        "    supplies = ('far',)\n"
        "    @tidqn.hookimpl\n"
        "    def extract_facts(self, step):\n"
        "        return {'far': step.observation >= 4}\n"
    )
    (tmp_path / "far.yaml").write_text("tasks: {travel: {done: far}}")
    options = ["--graph", tmp_path / "far.yaml", "--plugins", tmp_path / "far.py", "--episodes", 2]
    result = command("explain", farmer[0], *options, "--out", tmp_path)
    assert ["travel", "2", "0", "2", "-"] in [line.split() for line in result.stdout.splitlines()]
    assert "farming" not in result.stdout
    assert (tmp_path / "explain.html").is_file()


def test_two_commands_never_share_a_folder(farmer, tmp_path):
    with claim(tmp_path), pytest.raises(tidqn.UserError, match="nother"):
        tidqn.explain_run(farmer[0], tmp_path, steps=3)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("by_name", [True, False])
def test_a_shipped_agent_is_explained_in_the_working_folder(command, farmer, tmp_path, monkeypatch, by_name):
    package = shutil.copytree(farmer[0], tmp_path / "site/agent", ignore=shutil.ignore_patterns("explain"))
    before = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
    monkeypatch.setattr(registry.installed()["shaping"], "agents", {"farmer": package})
    monkeypatch.chdir(tmp_path)
    assert command("explain", "farmer" if by_name else "site/agent", "--steps", 3).returncode == 0
    assert json.loads((tmp_path / "explain-farmer/audit.json").read_text())["run"] == "farmer"
    assert {path: path.stat().st_mtime_ns for path in package.rglob("*")} == before


def test_an_unpaid_agent_keeps_its_plugins_settings_and_is_told_what_a_graph_would_pay(tmp_path):
    (tmp_path / "clock.py").write_text(
        "import tidqn\n"
        "class Period(tidqn.PluginSettings):\n"
        "    period: int\n"
        "class Clock(tidqn.Plugin):\n"
        "    Settings, supplies = Period, ('period',)\n"
        "    @tidqn.hookimpl\n"
        "    def extract_facts(self, step):\n"
        "        return {'period': step.reward * 0 + self.settings.period}\n"
    )
    graph = tmp_path / "tick.yaml"
    graph.write_text("tasks: {tick: {done: steps % period == 0, reward: 9}}")
    settings = {"plugins": [str(tmp_path / "clock.py")], "clock": {"period": 2}, "graph": graph, "steps": 8}
    run = tidqn.train(
        tidqn.configure(env="MountainCar-v0", **settings, **SMALL), tmp_path / "run", progress=False
    )
    _, audit = tidqn.explain_run(run, graph=graph, steps=20)
    assert audit.farming[0].text == (
        "Task 'tick' would have paid 10 times in 19 steps. "
        "Shaping would have risen by 90, and the score did not rise."
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", 0], "--steps must be from 1"),
        (["--episodes", 0], "--episodes must be at least 1"),
        (["--plugins", "locator"], "needs --graph"),
        (["--graph", "seaquest"], "seaquest, line"),
        (["--out", "."], "tidqn did not write it"),
        (["--out", "explain.html"], "is a file"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(
    command, farmer, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "explain.html").write_text("mine")
    result = command("explain", farmer[0], *options)
    assert result.returncode == 2
    assert message in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("explain.html", "mine")]
