"""A user's program: trains, resumes, plays, evaluates and explains a run with the plugin in `paddle.py`."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import tidqn

PLUGIN = Path(__file__).with_name("paddle.py")


def run():
    """Writes into the working folder."""
    Path("paddle.yaml").write_text(runpy.run_path(str(PLUGIN))["GRAPH"])
    Path("small.yaml").write_text("{hidden: [4], envs: 2, warmup: 20, batch_size: 8, update_every: 10}")
    config = tidqn.configure(
        variant="baseline",
        config="small.yaml",
        env="ALE/Breakout-v5",
        plugins=[str(PLUGIN)],
        paddle={"toll": 0.5},
        gamma=0.9,
        seed=7,
        steps=20,
        replay_size=200,
    )
    folder = tidqn.train(config, "run", progress=False)
    folder = tidqn.resume(folder, steps=80, progress=False)

    player = tidqn.load_player(folder, epsilon=0)
    player.reset(seed=0)
    action = player.act(np.zeros((210, 160, 3), np.uint8), reward=0.0, info={"lives": 5})

    evaluation = tidqn.evaluate(
        [folder],
        "evaluation",
        test_seeds=[1, 2],
        episodes=1,
        protocol="thesis",
        sticky_actions=0.1,
        epsilon=0.5,
        random_starts=0,
        max_steps=12,
        baseline="baseline",
        workers=1,
        progress=False,
    )
    report = tidqn.report([evaluation], "report", baseline="baseline", progress=False)
    page, audit = tidqn.explain_run(
        folder, "explained", graph="paddle.yaml", plugins=[], episodes=1, steps=12, seed=3
    )

    plugin = config.plugins["paddle"]
    returned = {"config": config, "player": player, "audit": audit, "task_audit": audit.tasks[0]}
    return SimpleNamespace(
        run=folder.resolve(),
        action=action,
        evaluation=evaluation.resolve(),
        report=report.resolve(),
        page=page.resolve(),
        hooks=plugin.called,
        objects=plugin.handed | returned,
    )
