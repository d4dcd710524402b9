"""A task graph as SVG, PNG, DOT or Mermaid.

The shapes are the thesis's: a circle for a task, a square for a condition, a diamond for an auxiliary
condition and a rectangle for an effect. A constraint is a red square.
"""

import html
import io
import math
import re
import warnings
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from tidqn.errors import UserError, suggest
from tidqn.files import write_file
from tidqn.graph.layout import FONT_SIZE, Point, caption_of, edge_label, label_of, lay_out, printable
from tidqn.graph.nodes import TaskGraph

INK = "#333c48"
COLOURS = {
    "task": ("#dcebfa", "#2563a8"),
    "condition": ("#ffffff", INK),
    "auxiliary": ("#fdf3d7", "#946a00"),
    "effect": ("#f1f2f4", "#79818c"),
    "constraint": ("#fde4e1", "#b3261e"),
}
"""The fill and the outline of each kind of node."""
MOST_PIXELS, LONGEST_SIDE = 25_000_000, 30_000


def to_svg(graph: TaskGraph) -> str:
    """Each node is a group with its kind as the class, and its number in `graph.dag` as `data-node`."""
    layout = lay_out(graph)
    width, height = str(math.ceil(layout.width)), str(math.ceil(layout.height))
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    svg.attrib |= {
        "viewBox": f"0 0 {width} {height}",
        "font-family": "DejaVu Sans, Verdana, sans-serif",
        "font-size": str(FONT_SIZE),
        "text-anchor": "middle",
    }
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    for link in layout.links:
        group = SubElement(svg, "g", {"class": "edge"})
        line = SubElement(group, "polyline", points=_points(link.points), fill="none", stroke=INK)
        if link.kind == "holds":
            line.set("stroke-dasharray", "5 4")
        SubElement(group, "polygon", points=_points(link.arrowhead), fill=INK)
    for (x, y), word in ((link.middle, link.label) for link in layout.links if link.label):
        halo = {"stroke": "white", "stroke-width": "5", "paint-order": "stroke", "font-style": "italic"}
        SubElement(svg, "text", halo | _lengths(x=x, y=y + 4)).text = word
    for number, shape in enumerate(layout.shapes):
        group = SubElement(svg, "g", {"class": f"node {shape.kind}", "data-node": str(number)})
        SubElement(group, "title").text = _tooltip(graph, shape.key)
        paint = dict(zip(("fill", "stroke"), COLOURS[shape.kind], strict=True)) | {"stroke-width": "1.5"}
        if shape.kind == "task":
            SubElement(group, "circle", paint | _lengths(cx=shape.x, cy=shape.y, r=shape.width / 2))
        elif shape.kind == "auxiliary":
            SubElement(group, "polygon", paint, points=_points(shape.corners))
        else:
            x, y = shape.corners[0]
            SubElement(group, "rect", paint | _lengths(x=x, y=y, width=shape.width, height=shape.height))
        for text, y in shape.placed_lines():
            SubElement(group, "text", _lengths(x=shape.x, y=y)).text = text
    return tostring(svg, encoding="unicode") + "\n"


def to_png(graph: TaskGraph) -> bytes:
    """At twice the SVG's size, or less for a huge graph."""
    from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle, Polygon

    layout = lay_out(graph)
    width, height = layout.width, layout.height
    scale = min(2, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
    # At 72 to the inch, a unit of the layout is a point.
    figure = Figure(figsize=(width / 72, height / 72), dpi=72 * scale)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for dashed in (False, True):
        lines = [link.points for link in layout.links if (link.kind == "holds") == dashed]
        axes.add_collection(LineCollection(lines, colors=INK, lw=1, ls="--" if dashed else "-", zorder=1))
    axes.add_collection(PolyCollection([link.arrowhead for link in layout.links], facecolors=INK))
    outlines = [
        Circle((shape.x, shape.y), shape.width / 2) if shape.kind == "task" else Polygon(shape.corners)
        for shape in layout.shapes
    ]
    fills, edges = zip(*(COLOURS[shape.kind] for shape in layout.shapes), strict=True)
    axes.add_collection(PatchCollection(outlines, facecolors=fills, edgecolors=edges, lw=1.5))
    if scale * FONT_SIZE >= 4:
        for (x, y), word in ((link.middle, link.label) for link in layout.links if link.label):
            halo = {"facecolor": "white", "linewidth": 0, "pad": 1}
            axes.text(x, y + 4, word, size=FONT_SIZE, ha="center", style="italic", bbox=halo)
        for shape in layout.shapes:
            for text, y in shape.placed_lines():
                axes.text(shape.x, y, text, size=FONT_SIZE, ha="center", parse_math=False)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(picture, format="png", facecolor="white")
    return picture.getvalue()


def to_dot(graph: TaskGraph) -> str:
    forms = {"task": "circle", "auxiliary": "diamond", "effect": "box"}
    number = {key: index for index, key in enumerate(graph.dag)}
    lines = ["digraph tasks {", '  node [style=filled, fontname="Helvetica"];']
    for key, kind in graph.dag.nodes(data="kind"):
        # Graphviz reads backslashes and entities in a label.
        label = html.escape(caption_of(graph, key), quote=False).replace("\\", "\\\\").replace('"', '\\"')
        fill, outline = COLOURS[kind]
        look = f'shape={forms.get(kind, "square")}, fillcolor="{fill}", color="{outline}"'
        lines.append(f'  n{number[key]} [label="{label}", {look}];')
    for source, target, edge in graph.dag.edges(data=True):
        word = edge_label(**edge)
        style = f' [label="{word}"]' if word else " [style=dashed]" if edge["kind"] == "holds" else ""
        lines.append(f"  n{number[source]} -> n{number[target]}{style};")
    return "\n".join([*lines, "}\n"])


def to_mermaid(graph: TaskGraph) -> str:
    """Mermaid has no square, so a condition differs from an effect by its colour and its heavier outline."""
    brackets = {"task": ("((", "))"), "auxiliary": ("{", "}")}
    number = {key: index for index, key in enumerate(graph.dag)}
    lines = ["flowchart TD"]
    for key, kind in graph.dag.nodes(data="kind"):
        # Mermaid reads HTML and Markdown in a label, and `#60;` is its way to write a plain `<`.
        label = re.sub(r"[^\w ]|\b_|_\b", lambda match: f"#{ord(match[0])};", caption_of(graph, key))
        opening, closing = brackets.get(kind, ("[", "]"))
        lines.append(f'  n{number[key]}{opening}"{label}"{closing}:::{kind}')
    for source, target, edge in graph.dag.edges(data=True):
        word = edge_label(**edge)
        arrow = f"-->|{word}|" if word else "-.->" if edge["kind"] == "holds" else "-->"
        lines.append(f"  n{number[source]} {arrow} n{number[target]}")
    for kind, (fill, outline) in COLOURS.items():
        weight = 1 if kind == "effect" else 2
        lines.append(f"  classDef {kind} fill:{fill},stroke:{outline},stroke-width:{weight}px,color:#000")
    return "\n".join([*lines, ""])


FORMATS: dict[str, Callable[[TaskGraph], str | bytes]] = {
    "svg": to_svg,
    "png": to_png,
    "dot": to_dot,
    "gv": to_dot,
    "mmd": to_mermaid,
    "mermaid": to_mermaid,
}


def render(graph: TaskGraph, form: str) -> bytes:
    if form.lower() not in FORMATS:
        raise UserError(f"Unknown format '{form}'. {suggest(form, FORMATS)}")
    content = FORMATS[form.lower()](graph)
    return content if isinstance(content, bytes) else content.encode()


def draw(graph: TaskGraph, path: Path, form: str | None = None) -> None:
    """Write a drawing, by default in the format that the file's ending names."""
    ending = path.suffix.lower().lstrip(".")
    form = (form or ending).lower()
    if form not in FORMATS:
        raise UserError(f"Cannot draw '{path}' as '{form}'. {suggest(form, FORMATS)}")
    if path.exists() and FORMATS.get(ending) is not FORMATS[form]:
        raise UserError(f"{path} exists, and is not a drawing in that format. Choose another --out.")
    write_file(path, render(graph, form))


def _lengths(**values: float) -> dict[str, str]:
    return {name: f"{value:.1f}" for name, value in values.items()}


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _tooltip(graph: TaskGraph, key: Hashable) -> str:
    label, name = label_of(graph, key), str(key)
    if name in graph.conditions:
        return printable(f"{label}: {graph.conditions[name].when.text}")
    if name in graph.constraints:
        return printable(f"{label}: never {graph.constraints[name].never.text}")
    done = graph.tasks[name].done if name in graph.tasks else None
    return label if done is None else printable(f"{label}: done when {done.text}")
