"""The error for a user's mistake, and help in wording it."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake that the user can mend. The command line prints it without a traceback, and exits with 2."""


def unknown_format(source: object, found: object, known: int) -> UserError:
    """The error for a stored file whose format version is not one that this release reads."""
    return UserError(f"{source} has format {found}, and this tidqn reads format {known}. Upgrade tidqn.")


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or lists them when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name)[:200].casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    names = sorted(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"
