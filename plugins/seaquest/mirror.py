"""Seaquest from left to right, so that the network sees the submarine always facing right."""

import re
from collections.abc import Sequence

from tidqn import Mirror
from tidqn.plugins.seaquest.columns import INPUTS

_SIGNED = re.compile(r"x|velocity_x|.*_(dx|dx_fine|velocity)")
_OPPOSITE = {"left": "right", "right": "left", "LEFT": "RIGHT", "RIGHT": "LEFT"}


def mirror(actions: Sequence[str]) -> Mirror:
    return Mirror(
        when=INPUTS.index("facing"),
        columns=_opposites(INPUTS),
        signs=tuple(-1 if _SIGNED.fullmatch(name) else 1 for name in INPUTS),
        actions=_opposites(actions),
    )


def _opposites(names: Sequence[str]) -> tuple[int, ...]:
    sides = re.compile("|".join(_OPPOSITE))
    return tuple(names.index(sides.sub(lambda side: _OPPOSITE[side[0]], name)) for name in names)
