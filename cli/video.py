"""`tidqn video`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def video(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of an evaluation or a sweep.")],
    variant: Annotated[str | None, Option(metavar="NAME")] = None,
    train_seed: Annotated[int | None, Option(metavar="N")] = None,
    test_seed: Annotated[int | None, Option(metavar="N")] = None,
    episode: Annotated[int | None, Option(metavar="N")] = None,
    pick: Annotated[
        str, Option(metavar="best|median|worst", help="Which game, by score, if several match.")
    ] = "best",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new .mp4 or .gif; by default under DIR/videos.")
    ] = None,
) -> None:
    """Film an evaluated game, by playing its seed and actions again."""
    from tidqn.evaluation import video as filming

    game = filming.find_game(folder, variant, train_seed, test_seed, episode, pick)
    print(f"Replaying {game}.")
    print(f"Video: {filming.film(game, out)}")
