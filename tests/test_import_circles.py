"""No module imports itself by way of others, even lazily or only for its types."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def circle_in(folder, root=ROOT):
    paths = {".".join(path.relative_to(root).with_suffix("").parts): path for path in (root / folder).rglob("*.py")}
    assert paths
    graph = {name: set(named_in(path)) & paths.keys() - {name} for name, path in paths.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def named_in(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Constant):  # As for `import_module`.
            yield node.value


@pytest.mark.parametrize("folder", ["kernel", "prove", "report", "simulate", "tactics/estimate"])
def test_a_package_has_no_circle(folder):
    assert not circle_in(f"lyapsym/{folder}")


def test_a_circle_through_lazy_imports_is_found(tmp_path):
    (tmp_path / "p").mkdir()
    for name, text in {"a": "from p import b", "b": "def f():\n    import p.c", "c": "import_module('p.a')"}.items():
        (tmp_path / f"p/{name}.py").write_text(text)
    assert circle_in("p", tmp_path) == {"p.a", "p.b", "p.c"}
