"""report.html in a wide window, a narrow one and print, with nine variants and all that can crowd it."""

import base64
import re

import numpy as np
import pypdfium2
import pytest

import tidqn

NAMES = [
    *("Baseline", "no-augmentation", "augmentation", "no-env-reward", "locator-reward", "action-shaping"),
    *("heads", "heads-augmentation", "heads-action-shaping"),
]
LEVELS = [0, 400_000, 300_000, -200_000, 0, 0, 0, 0, 0]


@pytest.fixture(scope="module")
def folder(played, stored):
    def run(name, level, seed):
        options = {"obs_type": "ram", "mode": 1} if name == "heads" else {}
        facts = {"settings": {"env_options": options}, "source": f"runs/{'far/' * 30}{name}-{seed}"}
        many = {f"measure_{n}": np.full((2, 1), 1234567.0 * n) for n in range(6)}
        cut = {"steps": [[500], [90]], "truncated": [[1], [0]], "fingerprint": [[7], [7]]}
        return played(name, seed, [[level + 9000 * seed]] * 2, facts, **cut, **many)

    runs = [run(name, level, seed) for name, level in zip(NAMES, LEVELS, strict=True) for seed in range(6)]
    return tidqn.report(stored(runs[::-1], missing=["heads, seed 9: failed"]), progress=False)


@pytest.fixture
def page(folder, chromium):
    page = chromium.new_page(viewport={"width": 1280, "height": 800})
    page.goto((folder / "report.html").as_uri())
    yield page
    page.close()


def boxes(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(one => one.getBoundingClientRect().toJSON())")


def test_the_first_screen_has_the_answer_the_seeds_the_warnings_and_the_effects(page):
    assert page.locator("#answer p").all_inner_texts() == [
        "Score against 'Baseline': 'augmentation' and 'no-augmentation' helped; 'no-env-reward' hurt; "
        "no difference was found for 5 of the 8 variants.",
        "Each variant has 6 training seeds. 1 of the runs is missing.",
    ]
    warnings = page.locator("#warnings").inner_text()
    for words in ("'heads' saw the emulator's RAM", "mode was 1 in training", "6 of 12", "same episode"):
        assert words in warnings
    assert max(box["bottom"] for box in boxes(page, "#answer, #warnings, .effects")) <= 800


def test_the_effects_are_drawn_to_scale(page):
    [zero, *_] = boxes(page, ".effects .zero")
    dots = np.array([box["x"] + box["width"] / 2 - zero["x"] for box in boxes(page, ".effects circle")])
    assert dots / dots[-1] * 400_000 == pytest.approx(LEVELS[:0:-1], abs=3000)
    for dot, bar in zip(boxes(page, ".effects circle"), boxes(page, ".effects .bar"), strict=True):
        assert bar["left"] < dot["left"] < dot["right"] < bar["right"]


def test_in_a_narrow_window_names_stay_in_view_and_figures_can_be_read(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    page.evaluate("document.querySelectorAll('.scroll').forEach(one => one.scrollLeft = 1e5)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    shown = boxes(page, ".effects tbody tr > *, .scroll tr > :first-child")
    assert [box for box in shown if box["left"] < 0 or box["right"] > 390] == []
    names, verdicts = (boxes(page, f"#table-comparison-score td:{end}-child") for end in ("first", "last"))
    assert names[1]["right"] <= verdicts[1]["left"] < verdicts[1]["right"] <= 390
    images = page.eval_on_selector_all("img", "all => all.map(one => [one.currentSrc, one.width])")
    for source, width in images:
        svg = base64.b64decode(source.partition(",")[2]).decode()
        smallest = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert smallest * width / float(re.search(r'width="([\d.]+)pt"', svg)[1]) >= 10
    assert images[0][1] <= 390, "The names of the scores' figure scroll away."


def test_every_cell_survives_printing_on_a4(page):
    printed = pypdfium2.PdfDocument(page.pdf(format="A4"))
    text = "".join(sheet.get_textpage().get_text_bounded() for sheet in printed)
    assert text.count("6,172,835.0") == 9 * 4, (
        "The last measure is in the overview, and thrice in its own table."
    )
    assert text.count("helped") == page.locator("body").inner_text().count("helped") > 4
    # A browser shrinks a page that is too wide, down to a limit. The tables must fit without that.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})
    assert max(box["right"] for box in boxes(page, "td, th, img")) <= 718
