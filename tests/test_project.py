"""The documents say what the code does."""

import ast
import graphlib
import inspect
import re
import shlex
from pathlib import Path

import pytest

import aggmdp as am

ROOT = Path(__file__).parents[1]
MODULES = [am.models, am.plots, am.propositions, am.textbook]


def page(name):
    return (ROOT / name).read_text("utf-8")


def test_every_public_name_is_on_the_api_page_with_an_example():
    names = set(am.__all__) - {module.__name__.split(".")[-1] for module in MODULES}
    assert (
        set(re.findall(r"auto(?:function|class|exception):: (\w+)", page("book/api.md"))) == names
    )
    public = [getattr(am, name) for name in names] + [
        function
        for module in MODULES
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__.startswith(module.__name__) and not name.startswith("_")
    ]
    assert [each.__name__ for each in public if ">>>" not in each.__doc__] == []


def test_imports_run_one_way():
    table = page("book/extending.md").partition("| Layer |")[2].partition("\n\n")[0]
    layers = {
        name: at
        for at, row in enumerate(table.splitlines())
        for name in re.findall(r"`(\w+)`", row)
    }
    needs = {}
    for path in (ROOT / "aggmdp").rglob("*.py"):
        parts = path.relative_to(ROOT / "aggmdp").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and parts[0] in layers:
                targets = [node.module] if node.module else [alias.name for alias in node.names]
                needs.setdefault(parts[0], set()).update(name.split(".")[0] for name in targets)
    assert set(graphlib.TopologicalSorter(needs).static_order()) == set(layers)
    assert [(a, b) for a in needs for b in needs[a] if layers[b] > layers[a]] == []


@pytest.mark.parametrize("name", ["README.md", "book/your-data.md", "book/your-model.md"])
def test_the_examples_run(name, command, paper, tmp_path, monkeypatch):
    blocks = re.findall(r"```(python|sh)\n(.*?)```", page(name), re.S)
    monkeypatch.chdir(tmp_path)
    am.save_model(paper, "unit.npz")
    variables, statuses = {}, []
    for language, code in blocks:
        if language == "python" and "SONA" not in code:
            exec(code, variables)
        for line in code.replace("\\\n", "").splitlines():
            if language == "sh" and line.startswith("aggmdp "):
                statuses.append(command(*shlex.split(line, comments=True)[1:])[0])
    assert set(statuses) == {0}
