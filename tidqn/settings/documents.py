"""Reading the YAML files that users write, within limits and with a line number for every fault."""

import ast
import itertools
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from tidqn.errors import UserError

MAX_BYTES = 500_000
MAX_DEPTH = 40
MAX_VALUES = 50_000
"""Counted with aliases expanded."""
INDEX_IN_FLOW = re.compile(r"[:-]\s+[\[{].*\w\[")
"""As in `needs: [obs[0] > 1]`, where YAML takes the index for a list."""
PYTHON_VALUE = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$|None$|\([-\d.,\s]*\d$|\(.*,.*\)$")
"""What YAML takes for text, and Python does not: `1e-3`, `None`, `(1, 2)`, or a `(1` split from that."""
_ARGUMENTS = re.compile(r"(--\S+ )?\s*(env[-_]options|wrappers)(\.|$)", re.IGNORECASE)
_COLOUR = re.compile(r"\s*(#[0-9a-f]{6})\b", re.IGNORECASE)


def read_text(path: Path) -> str:
    """A file's text, from any Unicode encoding and with any line endings."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 1000} kB.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    # Text pasted from a page often has no-break spaces, which look like those that YAML needs.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def check_storable(text: str, source: str) -> None:
    """Refuse to write what could not be read back."""
    if len(text.encode()) > MAX_BYTES:
        raise UserError(f"{source} would be larger than the limit of {MAX_BYTES // 1000} kB.")
    _check_events(text, source.rstrip(","))


def line_of(node: Any) -> int:
    return node.start_mark.line + 1


def is_empty(node: yaml.Node | None) -> bool:
    return node is None or node.tag == "tag:yaml.org,2002:null"


def compose(text: str, source: str, stored: bool = False) -> yaml.Node | None:
    """The tree of YAML nodes, with merge keys applied. No key is repeated and no tag names a class.

    What a run has `stored` is read as it was when the run was trained, with no look for slips of typing.
    """
    try:
        _check_events(text, source)
        if not stored and "#" in text:
            _check_colours(text, source)
        root = yaml.compose(text, yaml.SafeLoader)
        if root is not None:
            _check_tree(root, source)
        return root
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        if INDEX_IN_FLOW.search("".join(text.split("\n")[line - 1 : line])[:1000]):
            hint = " Inside {...} or [...], put quotes around an expression that has brackets."
        start = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise UserError(f"{source}, line {line}: not valid YAML: {error.problem}{start}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(f"{source}, line {line}: not text: {error.reason}.") from None


def load(text: str, source: str, stored: bool = False) -> Any:
    """The document as plain Python values. `source` is a file, or a flag with its key, as in `--set seed`."""
    root, loader = compose(text, source, stored), yaml.SafeLoader("")
    if root is not None and not stored:
        loader.constructed_objects |= _python_values(root, source, bool(_ARGUMENTS.match(source)))
    try:
        return None if root is None else loader.construct_document(root)
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


def _python_values(node: yaml.Node, source: str, inside: bool) -> dict[yaml.Node, Any]:
    """The arguments of environments and wrappers have no declared types, so their spelling must tell."""
    if isinstance(node, yaml.ScalarNode):
        if not (inside and node.style is None and PYTHON_VALUE.match(node.value)):
            return {}
        try:
            return {node: ast.literal_eval(node.value)}
        except (SyntaxError, ValueError):
            raise UserError(
                f"{source}, line {line_of(node)}: cannot read '{node.value[:40]}'. Inside [ ] or {{ }}, "
                "write a tuple as {__tuple__: [1, 2]}. Put text in quotes."
            ) from None
    found: dict[yaml.Node, Any] = {}
    for key, value in (
        node.value if isinstance(node, yaml.MappingNode) else ((None, one) for one in node.value)
    ):
        found |= _python_values(value, source, inside or bool(key and _ARGUMENTS.match(key.value)))
    return found


def _check_colours(text: str, source: str) -> None:
    """Where a value is due, YAML takes `#00ff00` for a comment."""
    for token, following in itertools.pairwise(yaml.scan(text, yaml.SafeLoader)):
        found = _COLOUR.match(text, token.end_mark.index, following.start_mark.index)
        sign = text[token.start_mark.index : token.end_mark.index]
        if found and (sign in ("-", ":", "[") or (sign == "," and "\n" in found[0])):
            line = text.count("\n", 0, found.end()) + 1
            raise UserError(
                f"{source}, line {line}: YAML takes {found[1]} for a comment. Write the colour in quotes, as "
                f"'{found[1]}', or put a space after the # of a comment."
            )


def _check_events(text: str, source: str) -> None:
    """Stop early on a document that would be costly to build."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.SafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _check_size(depth, count, event, source)


def _check_size(depth: int, count: int, place: Any, source: str) -> None:
    if depth > MAX_DEPTH:
        raise UserError(f"{source}, line {line_of(place)}: nested deeper than the limit of {MAX_DEPTH}.")
    if count > MAX_VALUES:
        raise UserError(f"{source}, line {line_of(place)}: more than the limit of {MAX_VALUES:,} values.")


def _check_tree(root: yaml.Node, source: str) -> None:
    allowed = {*yaml.SafeLoader.yaml_constructors, "tag:yaml.org,2002:merge", "tag:yaml.org,2002:value"}
    mappings: dict[int, yaml.MappingNode] = {}
    pending, count = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        count += 1
        _check_size(depth, count, node, source)
        if node.tag not in allowed:
            raise UserError(f"{source}, line {line_of(node)}: tags such as '{node.tag}' are not allowed.")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            _check_keys(node, source)
            mappings[id(node)] = node
            pending += [(part, depth + 1) for pair in node.value for part in pair]
    loader = yaml.SafeLoader("")
    for mapping in mappings.values():
        loader.flatten_mapping(mapping)
        mapping.value = list({key.value: (key, value) for key, value in mapping.value}.values())


def _check_keys(mapping: yaml.MappingNode, source: str) -> None:
    seen: dict[str, int] = {}
    for key, _ in mapping.value:
        where = f"{source}, line {line_of(key)}"
        if not isinstance(key, yaml.ScalarNode):
            raise UserError(f"{where}: a key must be a name.")
        if key.value in seen:
            raise UserError(f"{where}: duplicate key '{key.value}', first given on line {seen[key.value]}.")
        seen[key.value] = line_of(key)
