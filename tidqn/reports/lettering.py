"""Letters that a figure's own font lacks. A PDF must carry every glyph, where a browser finds its own."""

import re

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text


def reletter(figure: Figure) -> str:
    """Give a drawn figure's text the installed fonts that it needs, and number what no font can show.

    Returns the key to those numbers, which is empty if there are none.
    """
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text() if not letter.isspace()}
    lacking = letters - _shown_by(font_manager.findfont(font_manager.FontProperties()), letters)
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        if found := _shown_by(path, lacking):
            lacking -= found
            font_manager.fontManager.addfont(path)
            for text in texts:
                text.set_fontfamily([*text.get_fontfamily(), font_manager.get_font(path).family_name])
    if not lacking:
        return ""
    numbers: dict[str, str] = {}
    runs = re.compile(f"[{re.escape(''.join(lacking))}]+")

    def numbered(text: str) -> str:
        return runs.sub(lambda run: numbers.setdefault(run[0], f"[{len(numbers) + 1}]"), text)

    for text in texts:
        text.set_text(numbered(text.get_text()))
    for axis in figure.findobj(Axis):  # An axis writes its labels anew at each drawing.
        labels = axis.get_major_formatter()
        if runs.search("".join(labels.format_ticks(list(axis.get_majorticklocs())))):
            axis.set_major_formatter(lambda *tick, labels=labels: numbered(labels(*tick)))
    key = ", ".join(f"{number} for {run}" for run, number in numbers.items())
    return f"No installed font has all of these letters, so the PDF shows {key}."


def _shown_by(path: str, letters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):  # Such as a font of bitmaps.
        return set()
    return {letter for letter in letters if font.scalable and font.get_char_index(ord(letter))}
