"""The package's modules import in one direction only."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "python" / "contradiv"


def imported_modules(source, modules):
    """Counts imports inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{'contradiv' if node.level else ''}.{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            package, *inner = filter(None, name.split("."))
            if package == "contradiv":
                yield inner[0] if inner and inner[0] in modules else "__init__"


def check_acyclic(sources):
    TopologicalSorter({name: set(imported_modules(source, sources)) for name, source in sources.items()}).prepare()


def test_the_package_has_no_cycle_of_imports():
    sources = {path.stem: path.read_text(encoding="utf-8") for path in PACKAGE.glob("*.py*")}
    assert {"__init__", "_native"} < set(sources)
    check_acyclic(sources)


@pytest.mark.parametrize(
    "source",
    [
        "from . import a",
        "from . import Public",
        "import contradiv.a",
        "from contradiv.a import Public",
        "def f():\n    from .a import Public",
        "if TYPE_CHECKING:\n    from .a import Public",
    ],
)
def test_a_cycle_is_found_however_it_is_written(source):
    with pytest.raises(CycleError):
        check_acyclic({"__init__": "from .a import Public", "a": "from . import b", "b": source})
