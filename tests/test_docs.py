import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

import tidqn

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REPORTS = sorted((ROOT / "results").rglob("report.md"))


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES + REPORTS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def headings(page):
    """The anchors that GitHub gives a page's headings."""
    titles = re.findall(r"^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_sections(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text())
    assert [(to, name) for to, name in links if name not in headings(page.parent / (to or page.name))] == []


def test_the_readme_graph_passes_its_check(command, tmp_path):
    (tmp_path / "car.yaml").write_text(first_block("../README.md", "yaml"))
    checked = command("graph", "check", tmp_path / "car.yaml", "--env", "MountainCar-v0")
    assert checked.returncode == 0, checked.stderr
    assert "(tasks: 2," in checked.stdout
    # Random play seldom reaches the flag, which is why the task needs teaching.
    warnings = re.findall(r"Warning: .*", checked.stdout)
    assert [warning for warning in warnings if "'reach_flag' never completed" not in warning] == []


def test_the_objects_example_is_the_shipped_graph():
    assert first_block("objects.md", "yaml") == (ROOT / "plugins/objects/graphs/asterix.yaml").read_text()


def test_the_graph_example_is_valid(tiny):
    config = tiny("MountainCar-v0", first_block("graphs.md", "yaml"), plugins="shaping,masking")
    assert list(config.graph.tasks) == ["build_momentum", "reach_the_flag"]


def test_the_config_example_is_valid(tmp_path):
    (tmp_path / "wide.yaml").write_text(first_block("training.md", "yaml"))
    config = tidqn.configure(variant=tmp_path / "wide.yaml")
    assert (config.label, config.settings.hidden) == ("wide", (256, 256))


def test_the_plugin_example_feeds_a_graph(tiny, tmp_path):
    (tmp_path / "lean.py").write_text(first_block("plugins.md", "python"))
    graph = "tasks: {balance: {progress: -abs(lean)}}"
    run = tidqn.train(tiny("CartPole-v1", graph, plugins=f"{tmp_path}/lean.py,shaping"), tmp_path / "run")
    assert float((run / "episodes.csv").read_text().splitlines()[1].split(",")[5]) != 0


@pytest.mark.usefixtures("undrawn")
def test_the_notebook_example_reaches_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = first_block("environments.md", "python")
    names = {}
    exec(notebook.replace("6000", "700").replace("range(5)", "[0]"), names)
    assert "Task completion" in (names["folder"] / "report.md").read_text()
    assert names["page"].exists()


def test_the_processor_example_trains(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(first_block("keras-rl.md", "python").replace("2_000", "50"), names)
    assert names["agent"].step == 50


@pytest.mark.usefixtures("undrawn")
def test_the_rule_of_thumb_page_goes_from_the_rule_to_a_better_one(command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/inventory", tmp_path / "inventory"))
    monkeypatch.syspath_prepend(Path.cwd())
    assert first_block("advice.md", "yaml") == Path("stock.yaml").read_text()
    for line in first_block("advice.md", "sh").splitlines():
        done = command(*line.split()[1:])
        assert done.returncode == 0, done.stderr
    [verdict] = json.loads(Path("report/summary.json").read_text())["against_advice"]
    [rules] = json.loads(Path("rules-report/summary.json").read_text())["variants"].values()
    assert verdict["verdict"] == "better"
    assert rules["metrics"]["score"]["mean"] > verdict["advice_score"] + verdict["difference"] / 3
    assert len(yaml.safe_load(Path("rules.yaml").read_text())["advice"]) <= 16
