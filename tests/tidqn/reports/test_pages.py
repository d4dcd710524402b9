"""The report's files, as a browser, a Markdown reader, a spreadsheet and LaTeX take them."""

import csv
import html
import re
import shutil
import subprocess

import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from matplotlib import font_manager
from matplotlib.figure import Figure

import tidqn
from tidqn.evaluation.results import Evaluation
from tidqn.reports import formats
from tidqn.reports.writer import write_report

HOSTILE = [
    "<img src=x onerror=alert(1)></td><script>document.title='run'</script>",
    '=HYPERLINK("x","y")',
    r"[a]\input{secret} 100% $x^2_a$ & #1 ~ --b",
    "**a** | [b](c) `d` {{ 7 * 7 }} ../../e",
]
HINTS_WHERE_CUT = """() => [...document.querySelectorAll(".scroll")].every(
    box => (box.scrollWidth > box.clientWidth) == (getComputedStyle(box, "::before").height != "0px"))"""
MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def folder(played, stored):
    def runs(name, level):
        curves = {"curves": {"score": [None, level / 2, level]}, "source": name}
        return [
            played(name, seed, [[level + seed]] * 2, curves, wait_sum=[[8], [0]], wait_count=[[2], [0]])
            for seed in range(5)
        ]

    named = [one for number, name in enumerate(["baseline", *HOSTILE]) for one in runs(name, -100 * number)]
    return tidqn.report(stored(named, missing=[f"{HOSTILE[0]}, seed 9: failed"]), progress=False)


def test_the_page_stands_alone_and_names_stay_text(folder, chromium, tmp_path):
    page, asked = chromium.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("request", lambda request: asked.append(request.url))
    address = shutil.copy(folder / "report.html", tmp_path / "alone.html").as_uri()
    page.goto(address)
    assert [url for url in asked if not url.startswith("data:")] == [address]
    assert page.title() == "Evaluation on CartPole-v1"
    assert page.locator("script").count() == 0
    assert page.locator("#table-overview td:first-child").all_inner_texts() == ["baseline", *HOSTILE]
    assert page.locator(".effects .hurt .name").all_inner_texts() == HOSTILE
    assert HOSTILE[0] in page.locator("aside.missing").inner_text()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    with page.expect_download() as download:
        page.locator("#table-score a", has_text="LaTeX").click()
    assert download.value.path().read_bytes() == (folder / "tables" / "score.tex").read_bytes()
    for width in (1100, 380):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.wait_for_function(HINTS_WHERE_CUT)
    assert page.evaluate(
        "[...document.querySelectorAll('.table .scroll')].some(box => box.scrollWidth > 400)"
    )
    page.close()


def test_names_stay_text_in_markdown(folder):
    page = MARKDOWN.render((folder / "report.md").read_text())
    assert set(HOSTILE) <= {html.unescape(cell) for cell in re.findall("<td[^>]*>([^<]*)</td>", page)}
    assert not re.search("<(script|a|code)", page)
    assert all((folder / path).exists() for path in re.findall('<img src="([^"]*)"', page))


@given(st.text(st.sampled_from("\\`*_[]()|~<>&#!-+. a1\n")))
def test_any_text_stays_one_plain_markdown_cell(text):
    page = MARKDOWN.render(formats.as_markdown(tidqn.Table("t", "T", ["a", "b"], [[text, "end"]])))
    cells = [html.unescape(cell) for cell in re.findall("<td[^>]*>([^<]*)</td>", page)]
    assert cells == [text.replace("\n", " ").strip(), "end"]


def test_a_spreadsheet_gets_no_formula_and_whole_numbers(folder):
    tables = {path.stem: list(csv.reader(path.read_text().splitlines())) for path in folder.rglob("*.csv")}
    assert tables["score"][3][:2] == [f"'{HOSTILE[1]}", "-198.0"]
    assert not [cell for rows in tables.values() for row in rows for cell in row if cell.startswith("=")]


def test_no_name_reaches_outside_the_folder(folder):
    assert all(re.fullmatch(r"[a-z0-9_-]+\.(csv|tex)", path.name) for path in (folder / "tables").iterdir())


@pytest.mark.usefixtures("undrawn")
def test_the_tables_of_a_dropped_variant_go_and_the_users_own_files_stay(played, stored):
    folder = stored([played(name, 1, 0, wait_sum=1, wait_count=1) for name in ("a", "b")])
    tidqn.report(folder, progress=False)
    before = set(folder.glob("*/*"))
    (folder / "tables" / "mine.csv").write_text("x")
    table = folder / "episodes.csv"
    table.write_text(table.read_text().partition("\nb,")[0])
    tidqn.report(folder, progress=False)
    assert {path.name for path in before ^ set(folder.glob("*/*"))} == {
        *("means-over-events-b.csv", "means-over-events-b.tex", "effects.svg", "effects.pdf"),
        "mine.csv",
    }


def test_a_sweep_whose_jobs_all_failed_still_has_a_report(tmp_path):
    write_report(Evaluation(None, [], missing=["a, seed 1: failed"]), tmp_path)
    text = (tmp_path / "report.md").read_text()
    assert "There is nothing to compare." in text
    assert "- a, seed 1: failed" in text


def test_a_plugins_own_page_is_written_like_a_report(tmp_path):
    def sections():
        figure = Figure()
        figure.add_subplot(title="$x^$")  # In any other style, this is math that does not parse.
        table = tidqn.Table("rates", "Rates", ["Name", "Rate"], [[HOSTILE[3], 0.5]])
        yield tidqn.Section("Found", [HOSTILE[0], table, tidqn.Chart("rates-drawn", "Rates", figure)])

    markdown = tidqn.write_page(tmp_path / "new", "Mine", sections(), answer="It *works*.")
    assert markdown == (tmp_path / "new/report.md").read_text()
    for page in (MARKDOWN.render(markdown), (tmp_path / "new/report.html").read_text()):
        assert "<script" not in page
        assert all(text in html.unescape(page) for text in (HOSTILE[0], HOSTILE[3], "It *works*.", "0.500"))
    assert "$x^$" in (tmp_path / "new/figures/rates-drawn.svg").read_text()


def test_names_that_look_like_numbers_stay_as_typed():
    table = tidqn.Table("t", "T", ["Name", "x\x1b"], [["1e3", 1234.5], ["007", None]])
    assert [line.split() for line in formats.as_plain(table).splitlines()] == [
        ["Name", "x"],
        ["1e3", "1,234.5"],
        ["007", "n/a"],
    ]
    assert "<th" in MARKDOWN.render(formats.as_markdown(tidqn.Table("t", "T", ["a", "b"], [])))


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("installed", [False, True])
def test_a_pdf_has_no_boxes_for_letters_that_its_font_lacks(installed, tmp_path, monkeypatch):
    # Of the fonts that come with matplotlib, only STIX has this hiragana.
    stix = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix] * installed)
    figure = Figure()
    axes = figure.add_subplot(title="a の b")
    axes.set_yticks([0, 1], ["の", "のの"])
    markdown = tidqn.write_page(tmp_path, "T", [tidqn.Section("S", [tidqn.Chart("c", "C", figure)])])
    shown = [axes.get_title(), *(label.get_text() for label in axes.get_yticklabels())]
    assert shown == (["a の b", "の", "のの"] if installed else ["a [1] b", "[1]", "[2]"])
    assert ("[1] for の, [2] for のの." in MARKDOWN.render(markdown)) != installed
    assert "a の b" in (tmp_path / "figures/c.svg").read_text()


def test_latex_worked_by_hand():
    table = tidqn.Table(
        "t", "A & B", ["Name", "x"], [[r"[\a_1]--%", -1234.56], ["b", None]], italics={(1, 0)}
    )
    lines = formats.as_latex(table, "t").splitlines()
    assert r"\caption{A \& B.}" in lines
    assert r"{[}\textbackslash{}a\_1{]}-{}-\% & $-$1,234.6 \\" in lines
    assert r"\textit{b} & n/a \\" in lines


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)
def test_every_table_and_figure_goes_into_a_paper(folder, tmp_path):
    parts = [rf"\input{{{path}}}\clearpage" for path in folder.glob("tables/*.tex")]
    parts += [rf"\noindent\includegraphics{{{path}}}\par" for path in folder.glob("figures/*.pdf")]
    preamble = r"\documentclass{article}\usepackage[margin=1in]{geometry}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, r"\begin{document}", *parts, r"\end{document}"]))
    latex = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    log = subprocess.run(latex, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout
    assert max(map(float, re.findall(r"Overfull .hbox \(([\d.]+)pt", log.stdout)), default=0) < 20
    everything = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    assert everything.count(r"[a]\input{secret} 100%") > 5
