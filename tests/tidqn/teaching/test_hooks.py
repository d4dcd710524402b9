import ast
import inspect
import re
from pathlib import Path

from tidqn.teaching.hooks import Hooks, Plugin

PAGE = (Path(__file__).parents[3] / "docs/plugins.md").read_text()


def test_the_manual_gives_every_hooks_signature():
    declared = [
        f"{hook.name}({', '.join(map(ast.unparse, hook.args.args[1:]))}) -> {ast.unparse(hook.returns)}"
        for hook in ast.parse(inspect.getsource(Hooks)).body[0].body
        if isinstance(hook, ast.FunctionDef)
    ]
    assert sorted(re.findall(r"^- `(\w+\(.*)`$", PAGE, re.MULTILINE)) == sorted(declared)


def test_the_manual_names_every_attribute_of_a_plugin():
    public = [name for name in vars(Plugin) if not name.startswith("_")]
    assert "needs" in public
    assert [name for name in public if not re.search(rf"`{name}[`(]", PAGE)] == []
