"""griffe finds no breaking change in the Python client."""

import shutil

import griffe
import pytest


def breakages(*sources):
    old, new = (griffe.load("boltmem", search_paths=[source], try_relative_path=False) for source in sources)
    return [
        f"{found.obj.path}: {found.kind.value}"
        for found in griffe.find_breaking_changes(old, new)
        # A value here is source text, such as `__version__` or the expression that `__init__` gives a field.
        if found.kind is not griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE
    ]


def test_nothing_breaks(release, today):
    assert breakages(release.python_source, today.python_source) == []


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ("def connect(", "def attach(", "connect: Public object was removed"),
        ("def unload(", "def drop(", "unload: Public object was removed"),
        ("page_size", "page_length", "regions: Parameter was removed"),
    ],
    ids=["function", "method", "parameter"],
)
def test_a_break_is_found(release, tmp_path, good, bad, expected):
    # The copy is of the release, whose text will not move.
    path = shutil.copytree(release.python_source / "boltmem", tmp_path / "boltmem") / "broker.py"
    path.write_text(path.read_text().replace(good, bad))
    assert expected in "\n".join(breakages(release.python_source, tmp_path))
