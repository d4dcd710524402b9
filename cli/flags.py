"""The flags that several commands have, and the reading of their values."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from tidqn.errors import UserError

Run = Annotated[str, Argument(metavar="RUN", help="A run's folder, or a shipped agent's name.")]
Checkpoint = Annotated[str, Option(metavar="last|best", help="best did best in the tests of eval_every.")]
Env = Annotated[str | None, Option(metavar="ID", help="A Gymnasium id, or module:Id. Seaquest by default.")]
Plugins = Annotated[list[str] | None, Option(metavar="a,b", help="Plugins to train with, by name or file.")]
Graph = Annotated[str | None, Option(metavar="FILE", help="The task graph. A game brings its own.")]
Advice = Annotated[
    str | None,
    Option(metavar="MODULE:FUNCTION", help="A rule of thumb to start from. graph: the graph's own."),
]
Demos = Annotated[
    str | None, Option(metavar="ID|DIR", help="Episodes to start from: a local Minari data set.")
]
Preset = Annotated[str | None, Option(metavar="fast|thesis", help="Defaults; fast if not given.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="See `tidqn settings`.")]
Steps = Annotated[int | None, Option(metavar="N", help="Agent steps for a run, over all environments.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same run.")]
NewRun = Annotated[Path | None, Option(metavar="DIR", help="A new folder; by default under runs/.")]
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
    bool, Option("--no-controls", help="Skip the games of a run's rules, advice and network alone.")
]


def given(context: Context, *others: str) -> dict[str, Any]:
    """The command's arguments that have a value, by their names in Python, but for `others`."""
    return {
        key: ",".join(value) if key in ("plugins", "variants", "without") else value
        for key, value in context.params.items()
        if value not in (None, ()) and key not in others
    }


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` texts as settings by dotted name. The last of a name counts."""
    from tidqn.settings import documents
    from tidqn.settings.variants import flatten

    values: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set takes KEY=VALUE, as in --set gamma=0.99, not '{assignment}'.")
        values |= flatten({key: documents.load(text, f"--set {key}")}, "--set")
    return values
