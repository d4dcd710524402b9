"""`tidqn bisim`: bisimulation metrics, and the studies that use them."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tidqn.errors import UserError

app = typer.Typer(
    help="Bisimulation metrics of an MDP, and studies of what a DQN's layers learn.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def metric(
    mdp: Annotated[
        str, Argument(help="An .npz, .mdp or .pomdp file, a Gymnasium id, or a domain such as gridworld-5x5.")
    ],
    gamma: Annotated[float | None, Option(help="The discount. [default: the MDP's own, else 0.9]")] = None,
    tolerance: Annotated[float, Option(help="The largest error allowed in any entry.")] = 1e-8,
    measure: Annotated[str, Option(help="d_fix, d_tv, t_tv, t_k, reward, q, neural or on-policy.")] = "d_fix",
    reward_weight: Annotated[float | None, Option(help="[default: 1 - gamma]")] = None,
    transport_weight: Annotated[float | None, Option(help="[default: gamma]")] = None,
    policy: Annotated[
        str, Option(help="For on-policy: optimal (default), uniform or a .npy file.", show_default=False)
    ] = "",
    option: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="For the environment, such as map_name=8x8.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Save the matrix, with classes and heat map beside it.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace those files if they exist.")] = False,
) -> None:
    """Compute the distances between all states of an MDP, and its classes of bisimilar states."""
    from tidqn.plugins.bisimulation.analysis import Analysis, output_paths
    from tidqn.plugins.bisimulation.sources import load_mdp

    paths = output_paths(out, force) if out else None
    with warnings.catch_warnings(record=True) as caught:
        model = load_mdp(mdp, **_pairs(option, "--option"))
        weights = {"reward_weight": reward_weight, "transport_weight": transport_weight}
        result = Analysis(model, measure, gamma, tolerance, policy, **weights)
    for warning in caught:
        typer.echo(f"Warning: {warning.message}", err=True)
    typer.echo(result.describe())
    if paths:
        result.save(*paths)
        typer.echo(f"Wrote {', '.join(map(str, paths))}")
    else:
        typer.echo("Add --out FILE.npy to save the matrix, the classes and a heat map.")


@app.command()
def study(
    name: Annotated[
        str,
        Argument(
            help="phases, capacity, auxiliary-loss, auxiliary-sweep, transfer, robustness, hallway or "
            "sensitivity."
        ),
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: bisim-NAME]")] = None,
    seeds: Annotated[int, Option(help="How many. Up to 16 train in one batch.")] = 16,
    widths: Annotated[str | None, Option(metavar="8,50", help="Hidden-layer sizes.")] = None,
    episodes: Annotated[int | None, Option(help="Short for --set episodes=N.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a training setting.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Write into a folder that is not empty.")] = False,
) -> None:
    """Repeat a study of Albers (2020), and set its claims beside the result.

    Most take minutes. auxiliary-sweep takes half an hour, and hallway many hours at the thesis's settings.
    Its agents learn in 20 minutes with: --widths 8,16 --set batch_size=16 --set update_every=4
    --set learning_rate=0.001
    """
    from rich.console import Console
    from rich.text import Text

    from tidqn.plugins.bisimulation.studies import run_study

    try:
        sizes = [int(width) for width in widths.replace(",", " ").split()] if widths else None
    except ValueError:
        raise UserError(f"--widths takes whole numbers, as in 8,50, not '{widths}'.") from None
    overrides = _pairs(changes, "--set") | ({} if episodes is None else {"episodes": episodes})
    out = out or Path(f"bisim-{name}")
    options: dict[str, Any] = {"seeds": seeds, "widths": sizes, "overrides": overrides, "force": force}
    with Console(stderr=True).status("Compiling") as status:
        summary = run_study(name, out, **options, progress=lambda message: status.update(Text(message)))
    for row in summary["claims"]:
        typer.echo(f"{row['verdict']:<8} {row['claim']} {row['quantity']}: {row['measured']}")
    typer.echo(f"Wrote {out / 'report.html'}")


@app.command()
def report(folder: Annotated[Path, Argument(help="What `tidqn bisim study` wrote.")]) -> None:
    """Make a study's page again from its stored data, without training."""
    from tidqn.plugins.bisimulation.studies.pages import write_report

    write_report(folder)
    typer.echo(f"Wrote {folder / 'report.html'}")


def _pairs(texts: list[str] | None, flag: str) -> dict[str, Any]:
    from tidqn.settings import documents

    pairs = {}
    for text in texts or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise UserError(f"{flag} takes KEY=VALUE, not '{text}'.")
        pairs[key.strip()] = documents.load(value, f"{flag} {key}")
    return pairs
