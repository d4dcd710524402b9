"""`tidqn train`, which under the name `tidqn settings` only shows what it would use."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from tidqn.cli import flags, listings
from tidqn.cli.flags import parse_assignments
from tidqn.errors import UserError


def train(
    context: Context,
    env: flags.Env = None,
    plugins: flags.Plugins = None,
    graph: flags.Graph = None,
    advice: flags.Advice = None,
    demos: flags.Demos = None,
    preset: flags.Preset = None,
    variant: Annotated[str | None, Option(metavar="NAME", help="A mix of plugins, by name or file.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings in a YAML file.")] = None,
    assignments: flags.Set = None,
    steps: flags.Steps = None,
    seed: flags.Seed = None,
    init_from: Annotated[str | None, Option(metavar="RUN", help="Start from this run's weights.")] = None,
    out: flags.NewRun = None,
    resume: Annotated[Path | None, Option(metavar="RUN", help="Go on from its last checkpoint.")] = None,
) -> None:
    """Train an agent, or resume a run."""
    from tidqn.teaching.resolving import resolve

    if resume is not None:
        for key in flags.given(context, "resume", "steps"):
            flag = "set" if key == "assignments" else key.replace("_", "-")
            raise UserError(f"--resume keeps the run's own settings, so it takes --steps but not --{flag}.")
    values = parse_assignments(assignments)
    values |= flags.given(context, "variant", "config", "assignments", "out", "resume")
    chosen = resume or resolve(values, variant, config)
    if context.info_name == "settings":
        return listings.settings(chosen, steps)

    from tidqn.explain.findings.history import History
    from tidqn.explain.wording import listed
    from tidqn.runs import launch
    from tidqn.runs.folder import Run

    if isinstance(chosen, Path):
        run = Run(launch.resume(chosen, steps))
    else:
        run = Run(launch.train(chosen, out))
        run.config = chosen  # Reading it back takes trust, which a read-only home could not note.
    for line in listed(list(History(run).findings())):
        print(line)
