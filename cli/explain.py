"""`tidqn explain`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def explain(
    run: Annotated[str, Argument(metavar="RUN", help="A run's folder, or the name of a shipped agent.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default the folder explain/ in the run.")
    ] = None,
    graph: Annotated[
        str | None, Option(metavar="FILE", help="Audit against this graph, in place of the run's own.")
    ] = None,
    plugins: Annotated[
        list[str] | None, Option(metavar="a,b", help="More extractors, for the facts that --graph reads.")
    ] = None,
    episodes: Annotated[int, Option(metavar="N", help="Games to play.")] = 5,
    steps: Annotated[int, Option(metavar="N", help="The most steps to play, over all games.")] = 10_000,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same games.")] = 0,
    checkpoint: Annotated[str, Option(metavar="last|best", help="Which weights play.")] = "last",
    no_controls: Annotated[
        bool, Option("--no-controls", help="Skip the episodes at random and without the graph's rules.")
    ] = False,
) -> None:
    """Play a run, say why it learns badly if it does, and write a page that shows each step."""
    from tidqn.explain.explaining import explain_run
    from tidqn.settings.variants import split_names

    names = split_names(",".join(plugins or []))
    played: dict[str, Any] = {"episodes": episodes, "steps": steps, "seed": seed, "controls": not no_controls}
    page, audit = explain_run(run, out, graph=graph, plugins=names, checkpoint=checkpoint, **played)
    print("\n".join([*audit.summary(), f"Wrote {page}"]))
