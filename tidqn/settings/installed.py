"""What installed packages offer to tidqn."""

import functools
from importlib.metadata import EntryPoints, entry_points


@functools.cache
def offered(kind: str) -> EntryPoints:
    """The entry points of the group `tidqn.KIND`. A scan opens every package, so it is done once."""
    return entry_points(group=f"tidqn.{kind}")
