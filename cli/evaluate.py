"""`tidqn evaluate`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from tidqn.errors import UserError

TestSeeds = Annotated[
    str | None, Option(metavar="thesis|1,2,3", help="By default the ten test seeds of the thesis.")
]
Episodes = Annotated[int | None, Option(metavar="N", help="Games for each run and test seed; 3 by default.")]
ProtocolName = Annotated[
    str | None,
    Option(
        metavar="default|thesis",
        help="default: sticky actions 0.25 and epsilon 0.01. thesis: neither, and up to 100 random starts.",
    ),
]
StickyActions = Annotated[
    float | None,
    Option(metavar="P", help="In test games on Atari, the chance that a frame repeats an action."),
]
Epsilon = Annotated[float | None, Option(metavar="P", help="In test games, the chance of a random action.")]
RandomStarts = Annotated[
    int | None, Option(metavar="N", help="Open a test game with up to N random actions.")
]
MaxSteps = Annotated[
    int | None, Option(metavar="N", help="Cap on a test game: 27,000 on Atari, elsewhere as in training.")
]
Baseline = Annotated[str | None, Option(metavar="VARIANT", help="What the other variants are compared with.")]
Goal = Annotated[
    float | None, Option(metavar="SCORE", help="Report the steps until a test during training scores this.")
]
NoControls = Annotated[
    bool, Option("--no-controls", help="Skip the games of a masked run's rules alone and network alone.")
]


def given_flags(context: Context, *others: str) -> dict[str, Any]:
    """The command's arguments that have a value, by their names in Python, but for `others`."""
    return {key: value for key, value in context.params.items() if value is not None and key not in others}


def evaluate(
    context: Context,
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Runs' folders, or shipped agents' names.")],
    test_seeds: TestSeeds = None,
    episodes: Episodes = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder; by default under evaluations/.")
    ] = None,
    protocol: ProtocolName = None,
    sticky_actions: StickyActions = None,
    epsilon: Epsilon = None,
    random_starts: RandomStarts = None,
    max_steps: MaxSteps = None,
    baseline: Baseline = None,
    goal: Goal = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes; by default as many cores as the job is worth.")
    ] = None,
    checkpoint: Annotated[
        str, Option(metavar="last|best", help="best did best in the tests of a run with eval_every.")
    ] = "last",
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="env_options.KEY=VALUE", help="Test on other options than the run trained on."
        ),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="PLUGIN", help="Play without it: masking shows the network alone.")
    ] = None,
    no_controls: NoControls = False,
) -> None:
    """Play every run against every test seed, and write a report."""
    from tidqn.cli.train import parse_assignments
    from tidqn.reports import evaluating

    changes = parse_assignments(assignments)
    for key in (key for key in changes if not key.startswith("env_options.")):
        raise UserError(f"A test can change only env_options, as in --set env_options.size=9, not '{key}'.")
    evaluating.evaluate(
        without=",".join(without or ()),
        controls=not no_controls,
        env_options={key.partition(".")[2]: value for key, value in changes.items()},
        **given_flags(context, "assignments", "without", "no_controls"),
    )
