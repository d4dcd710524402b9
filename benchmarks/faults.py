"""Do the findings find faults? Sound runs are broken in one known way each, trained, and audited.

    python benchmarks/faults.py                     # run it again to go on after a stop
    python benchmarks/faults.py --seed 100 taxi*    # some cases, on a seed to tune on

The cases are in faults/. Trained runs are kept, so `--audit-again` tries changed rules with no training.
Where a fault costs the run its goal, and the first finding proposes an edit that needs no judgement, this
program makes that edit from the finding's words alone, and trains again.
"""

import argparse
import fnmatch
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from record import record

import tidqn
from tidqn.explain.explaining import examine
from tidqn.explain.findings.controls import ROWS, Controls
from tidqn.explain.recording import Witness, record as play
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE, Actor

ROOT = Path(__file__).resolve().parent.parent
SETS = ("sound", "tuned", "held-out")
SEED = 1
"""The rules were tuned on seed 100."""
_NOT_SETTINGS = {"of", "task", "kind", "edit", "set", "text", "graph", "goal", "run", "explain_steps"}

Case = dict[str, Any]


def read_cases() -> dict[str, Case]:
    """Each with its graph's `text`, and with the settings of the sound run that it breaks."""
    cases: dict[str, Case] = {}
    for group in SETS:
        path = ROOT / "benchmarks" / "faults" / f"{group}.yaml"
        for name, given in (yaml.safe_load(path.read_text()) or {}).items():
            case = cases.get(given.get("of"), {}) | given | given.get("set", {})
            text = given.get("text") or ("graph" in case and (ROOT / case["graph"]).read_text()) or None
            edits = given.get("edit", [])
            for old, new in zip(edits[::2], edits[1::2], strict=True):
                assert text.count(old) == 1, f"{name}: '{old}' must stand once in its graph."
                text = text.replace(old, new)
            cases[name] = case | {"text": text, "set": group}
    return cases


def trained(case: Case, folder: Path, seed: int) -> Run:
    if "run" in case:
        return Run.open(case["run"])
    if not (folder / "trained").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        settings = {key: value for key, value in case.items() if key not in _NOT_SETTINGS}
        if case["text"]:
            (folder / "graph.yaml").write_text(case["text"])
            settings["graph"] = folder / "graph.yaml"
        tidqn.train(tidqn.configure(**settings, seed=seed, threads=1), folder / "run", progress=False)
        (folder / "trained").touch()
    return Run.open(folder / "run")


def audited(run: Run, steps: int) -> dict[str, Any]:
    """What `tidqn explain` finds with its defaults, without the frames and the page."""
    state = run.checkpoints.read_newest(PLAYING_STATE)
    witness = Witness(run.config, list(run.config.plugins))
    recording = play(Actor(run, 1, state), witness, episodes=5, steps=steps, seed=0, filming=False)
    found = examine(recording, run, state, steps, seed=0).as_json()["findings"]
    return {
        "findings": json.loads(
            json.dumps(found).replace(str(run.folder), "RUN").replace(str(run.folder.parent), ".")
        )
    }


def score(run: Run, checkpoint: str = "last") -> float:
    """On episodes that no finding has seen."""
    actor = Actor(run, ROWS, run.checkpoints.read(checkpoint, PLAYING_STATE))
    return round(Controls(actor, 100_000, seed=1).agent.score.mean, 3)


def followed(case: Case, finding: dict[str, Any]) -> Case | None:
    """The case after the finding's proposal, or None if that leaves a choice to the user."""
    graph, words = yaml.safe_load(case["text"] or "{}"), finding["try"]
    task = graph.get("tasks", {}).get(finding["task"])
    if match := re.match(r"Train with `--variant (\w+)`", words):
        return case | {"variant": match[1]}
    if match := re.match(r"Train with `--set (\w+)=([\d.]+)`", words):
        return case | {match[1]: float(match[2])}
    if match := re.match(r"Train to ([\d,]+) steps", words):
        return case | {"resume": int(match[1].replace(",", ""))}
    if words.startswith("Use the best checkpoint"):
        return case | {"checkpoint": "best"}
    if words.startswith("Add `once: true`"):
        task["once"] = True
    elif match := re.match(r"Remove `(.+)` from the needs of", words):
        task["needs"].remove(match[1])
    elif match := re.match(r"Change `(.+)` to `(.+)`\.$", words):
        return case | {"text": case["text"].replace(match[1], match[2])}
    elif match := re.match(r"Add the condition `(\w+): (.+?)`", words):
        graph.setdefault("conditions", {})[match[1]] = match[2]
    elif match := re.match(
        r"Remove (?:`(.+?)` from )?the rule of .* forbids `(.+?)`(?: when `(.+)`)?\.$", words
    ):
        gone = (match[1] or match[2]).split(", ")
        rules = [rule for rule in task["forbid"] if isinstance(rule, dict) and rule["when"] == match[3]]
        actions = rules[0]["actions"] if rules else task["forbid"]
        actions[:] = [action for action in actions if str(action) not in gone]
        task["forbid"] = [rule for rule in task["forbid"] if not isinstance(rule, dict) or rule["actions"]]
    else:
        return None
    return case | {"text": yaml.safe_dump(graph, sort_keys=False)}


def outcome(case: Case, folder: Path, seed: int) -> dict[str, Any]:
    run = trained(case, folder, seed)
    found = audited(run, case.get("explain_steps", 10_000)) | (
        {"score": score(run)} if "goal" in case else {}
    )
    found |= {key: case[key] for key in ("set", "task", "kind", "goal") if key in case}
    if case["set"] != "sound":
        key, first = "task" if "task" in case else "kind", next(iter(found["findings"]), {})
        found["right"] = first.get(key) == case[key]
    return found


def mended_score(case: Case, found: dict[str, Any], folder: Path, seed: int) -> float | None:
    harmed = case["set"] != "sound" and "goal" in case and found["score"] < case["goal"]
    if not (harmed and found["findings"] and (mended := followed(case, found["findings"][0]))):
        return None
    if mended.get("checkpoint"):
        return score(trained(case, folder, seed), mended["checkpoint"])
    if "resume" in mended:
        shutil.copytree(folder / "run", folder / "resumed", dirs_exist_ok=True)
        return score(Run.open(tidqn.resume(folder / "resumed", mended["resume"], progress=False)))
    return score(trained(mended, folder / "mended", seed))


def summarise(results: dict[str, dict[str, Any]]) -> dict[str, Any]:
    def share(flags: list[bool]) -> str:
        return f"{np.sum(flags, dtype=int)} of {len(flags)}"

    sets = {name: [one for one in results.values() if one["set"] == name] for name in SETS}
    summary = {"sound_runs_with_a_finding": share([bool(one["findings"]) for one in sets["sound"]])}
    for name in SETS[1:]:
        summary[name] = {
            "first_finding_names_the_task": share([one["right"] for one in sets[name] if "task" in one]),
            "first_finding_is_of_the_kind": share([one["right"] for one in sets[name] if "kind" in one]),
        }
    mended = [one for one in results.values() if one.get("mended") is not None]
    return summary | {"edits_that_restore_the_goal": share([one["mended"] >= one["goal"] for one in mended])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help="Patterns of their names.")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--keep", type=Path, default=Path("runs/faults"), help="Runs and audits go here.")
    parser.add_argument("--audit-again", action="store_true")
    parser.add_argument("--no-mending", action="store_true")
    asked = parser.parse_args()
    sys.path += [str(ROOT / "examples" / name) for name in ("office", "crafting", "inventory", "queue")]
    sys.path.append(str(ROOT / "benchmarks" / "faults"))
    results = {}
    for name, case in read_cases().items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in asked.cases):
            folder = asked.keep / str(asked.seed) / name
            path = folder.with_suffix(".json")
            if asked.audit_again or not path.exists():
                found = outcome(case, folder, asked.seed)
            else:
                found = json.loads(path.read_text())
            if "mended" not in found and not asked.no_mending:
                if asked.audit_again:
                    shutil.rmtree(folder / "mended", ignore_errors=True)
                found["mended"] = mended_score(case, found, folder, asked.seed)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(found))
            results[name] = found
            print(name, json.dumps(found, ensure_ascii=False), flush=True)
    if (asked.cases, asked.seed, asked.no_mending) == (["*"], SEED, False):
        record("faults", {"seed": SEED, **summarise(results), "cases": results})
    print(summarise(results))
