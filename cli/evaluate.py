"""`tidqn evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from tidqn.cli import flags
from tidqn.errors import UserError


def evaluate(
    context: Context,
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN...",
            help="Runs' folders, shipped agents' names, or advice: FILE.yaml or MODULE:FUNCTION.",
        ),
    ],
    env: Annotated[str | None, Option(metavar="ID", help="Where advice plays, if no run is named.")] = None,
    plugins: Annotated[
        list[str] | None, Option(metavar="a,b", help="Plugins whose facts the advice reads.")
    ] = None,
    test_seeds: flags.TestSeeds = None,
    episodes: flags.Episodes = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder; by default under evaluations/.")
    ] = None,
    protocol: flags.ProtocolName = None,
    sticky_actions: flags.StickyActions = None,
    epsilon: flags.Epsilon = None,
    random_starts: flags.RandomStarts = None,
    max_steps: flags.MaxSteps = None,
    baseline: flags.Baseline = None,
    goal: flags.Goal = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes; by default as many cores as the job is worth.")
    ] = None,
    checkpoint: flags.Checkpoint = "last",
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="env_options.KEY=VALUE", help="Test on other options than the run trained on."
        ),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="PLUGIN|advice", help="Play without it, as without masking.")
    ] = None,
    no_controls: flags.NoControls = False,
) -> None:
    """Play every run against every test seed, and write a report."""
    from tidqn.reports import evaluating

    changes = flags.parse_assignments(assignments)
    for key in (key for key in changes if not key.startswith("env_options.")):
        raise UserError(f"A test can change only env_options, as in --set env_options.size=9, not '{key}'.")
    options = {key.partition(".")[2]: value for key, value in changes.items()}
    given = flags.given(context, "assignments", "no_controls")
    evaluating.evaluate(controls=not no_controls, env_options=options, **given)
