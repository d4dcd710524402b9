"""OpenCV, which comes in four distributions that pip installs over one another, all as `cv2`.

Any one of them serves tidqn. Installing a second replaces the first one's files, and removing either then
deletes those of both.
"""

import sys
from importlib import metadata

from tidqn.errors import UserError

__all__ = ["cv2"]

_HEADLESS = "opencv-python-headless"
_DISTRIBUTIONS = ("opencv-contrib-python", "opencv-python", "opencv-contrib-python-headless", _HEADLESS)
"""Those that can do more come first."""


def _installed() -> list[str]:
    return [name for name in _DISTRIBUTIONS if any(metadata.distributions(name=name))]


def _reinstall(keep: str) -> str:
    removal = f"pip uninstall -y {' '.join(_installed())} && " if _installed() else ""
    return f"{removal}pip install {keep}"


try:
    import cv2

    # What an uninstall leaves behind still imports, as an empty package.
    from cv2 import resize as _resize  # noqa: F401
except ImportError as error:
    raise UserError(
        f"OpenCV does not load ({error}). That happens when two of its distributions were installed "
        f"together, or one needs a display's libraries. Mend it with: {_reinstall(_HEADLESS)}"
    ) from None

# Only pip's builds have `cv2.version`.
_is_headless = getattr(getattr(cv2, "version", None), "headless", False)
if _is_headless and len(_found := _installed()) > 1 and _HEADLESS in _found:
    print(
        f"{_HEADLESS} has replaced the files of {_found[0]}. tidqn works with either, but your other "
        f"programs may miss `cv2.imshow` or other parts. To get them back: {_reinstall(_found[0])}",
        file=sys.stderr,
    )
