"""The package has no import cycle, wherever in a module an import stands: also in a function or under TYPE_CHECKING."""

import ast
import graphlib
import importlib.util
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

import boltmem

PACKAGE = Path(boltmem.__file__).parent


def imports(package):
    """Each pair of a module, and one of the package's that it imports."""
    paths = {".".join(path.relative_to(package.parent).with_suffix("").parts): path for path in package.rglob("*.py")}
    modules = {name.removesuffix(".__init__") for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                targets = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                targets = [full if (full := f"{base}.{alias.name}") in modules else base for alias in node.names]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                targets = [argument.value for argument in node.args if isinstance(argument, ast.Constant)]
            else:
                continue
            yield from ((name.removesuffix(".__init__"), target) for target in targets if target in modules)


def check_no_cycle(package, depth):
    """At depth 2, a sub-package counts as one module."""
    graph = defaultdict(set)
    for pair in imports(package):
        importer, imported = (".".join(name.split(".")[:depth]) for name in pair)
        graph[importer] |= {imported} - {importer}
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("depth", [None, 2], ids=["modules", "sub-packages"])
def test_there_is_no_cycle(depth):
    check_no_cycle(PACKAGE, depth)


@pytest.mark.parametrize(
    "code",
    [
        "if TYPE_CHECKING:\n    from .region import Region",
        "def late():\n    from . import region",
        "from ._local.session import Hold",
        "import boltmem.broker",
        "importlib.import_module('boltmem')",
    ],
)
def test_a_cycle_is_found(tmp_path, code):
    package = shutil.copytree(PACKAGE, tmp_path / "boltmem")
    (package / "errors.py").write_text(code)
    with pytest.raises(graphlib.CycleError):
        check_no_cycle(package, None)
