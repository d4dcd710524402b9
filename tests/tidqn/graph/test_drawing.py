import io
import itertools
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image, ImageColor

from tidqn import UserError
from tidqn.graph import drawing
from tidqn.graph.layout import lay_out
from tidqn.graph.linking import load_graph

GRAPH = """
conditions:
  near: obs[0] > 0
  hint: {when: 'obs[1] > 0', auxiliary: true}
tasks:
  arrive:
    needs: [not near, hint]
    effects: [door opens]
    tasks: {knock: {done: near}}
constraints:
  safe: {never: terminated, penalty: 1}
"""
SVG = "{http://www.w3.org/2000/svg}"
ODD = '<b>é</b> & "x" \\N $a^$ `#1;'


def graph_of(document):
    return load_graph(document if isinstance(document, str) else json.dumps(document), "my.yaml")


def svg_nodes(graph):
    groups = ElementTree.fromstring(drawing.to_svg(graph)).findall(f"{SVG}g[@data-node]")
    return {" ".join(text.text for text in group.findall(f"{SVG}text")): group for group in groups}


def test_the_svg_has_the_thesiss_shapes():
    shapes = {label: group[1] for label, group in svg_nodes(graph_of(GRAPH)).items()}
    assert {label: shape.tag.removeprefix(SVG) for label, shape in shapes.items()} == {
        "near": "rect",
        "hint": "polygon",
        "arrive": "circle",
        "knock": "circle",
        "safe": "rect",
        "door opens": "rect",
    }
    assert shapes["near"].get("width") == shapes["near"].get("height")
    assert float(shapes["door opens"].get("width")) >= 2 * float(shapes["door opens"].get("height"))


def test_the_png_has_each_shape_where_the_layout_puts_it():
    graph = graph_of(GRAPH)
    pixels = np.array(Image.open(io.BytesIO(drawing.to_png(graph))).convert("RGB"))
    for shape in lay_out(graph).shapes:
        fill = ImageColor.getrgb(drawing.COLOURS[shape.kind][0])
        side = pixels[round(2 * shape.y), round(2 * shape.x - shape.width + 10)]
        corner = pixels[round(2 * shape.y + shape.height - 8), round(2 * shape.x - shape.width + 8)]
        assert tuple(side) == fill
        assert tuple(corner) == ((255, 255, 255) if shape.kind in ("task", "auxiliary") else fill)


def test_dot_and_mermaid_have_the_same_nodes_and_edges():
    dot, mermaid = drawing.to_dot(graph_of(GRAPH)), drawing.to_mermaid(graph_of(GRAPH))
    assert re.findall(r'label="([\w ]+)", shape=(\w+)', dot) == [
        ("near", "square"),
        ("hint", "diamond"),
        ("arrive", "circle"),
        ("knock", "circle"),
        ("safe", "square"),
        ("door opens", "box"),
    ]
    assert {'n0 -> n2 [label="not"];', "n1 -> n2;", "n2 -> n3 [style=dashed];", "n2 -> n5;"} == set(
        re.findall(r"n\d -> .*", dot)
    )
    for line in ('n1{"hint"}', 'n2(("arrive"))', "n0 -->|not| n2", "n1 --> n2", "n2 -.-> n3", "n2 --> n5"):
        assert line in mermaid


def test_names_stay_text():
    graph = graph_of({"tasks": {ODD: {}, "bell\x07": {}}})
    root = ElementTree.fromstring(drawing.to_svg(graph))
    assert [title.text for title in root.iter(f"{SVG}title")] == [ODD, "bell\ufffd"]
    assert r'label="&lt;b&gt;é&lt;/b&gt; &amp; \"x\" \\N $a^$ `#1;"' in drawing.to_dot(graph)
    label = re.search(r'n0\(\("([\w #;]*)"\)\)', drawing.to_mermaid(graph))[1]
    assert re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) == ODD
    assert drawing.to_png(graph).startswith(b"\x89PNG")


@settings(max_examples=40)
@given(st.lists(st.sets(st.integers(0, 11), max_size=3), min_size=1, max_size=12))
def test_nodes_never_overlap_and_edges_go_down_past_them(needs):
    names = [f"task_{'w' * (3 * n % 11)}{n}" for n in range(len(needs))]
    tasks = {names[n]: {"needs": [names[k] for k in earlier if k < n]} for n, earlier in enumerate(needs)}
    layout = lay_out(graph_of({"tasks": tasks}))
    for a, b in itertools.combinations(layout.shapes, 2):
        assert max(abs(a.x - b.x), abs(a.y - b.y)) >= (a.width + b.width) / 2
    for shape in layout.shapes:
        assert all(0 <= x <= layout.width and 0 <= y <= layout.height for x, y in shape.corners)
    for link in layout.links:
        for start, end in itertools.pairwise(link.points):
            assert end[1] >= start[1] - 1e-6
            x, y = np.linspace(start, end, 20).T
            assert all(np.hypot(x - s.x, y - s.y).min() > 0.9 * s.width / 2 for s in layout.shapes)


def test_long_edges_of_a_huge_graph_are_not_steered():
    tasks = {f"t{n}": {"needs": [f"t{k}" for k in {0, n - 1} if 0 <= k < n]} for n in range(400)}
    layout = lay_out(graph_of({"tasks": tasks}))
    assert len(layout.links) == 797
    assert max(len(link.points) for link in layout.links) == 3


def test_only_a_drawing_is_ever_overwritten(tmp_path):
    (tmp_path / "my.yaml").write_text(GRAPH)
    with pytest.raises(UserError, match="is not a drawing"):
        drawing.draw(graph_of(GRAPH), tmp_path / "my.yaml", "svg")
    assert (tmp_path / "my.yaml").read_text() == GRAPH
