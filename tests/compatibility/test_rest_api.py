"""oasdiff finds no breaking change in the OpenAPI document. It compares meaning, so the text is free to change."""

import functools
import json
import operator

import pytest

from commands import CommandError, run
from versions import CACHE, HERE

OASDIFF_VERSION = "v1.39.0"
NOTHING_BREAKS = ("No changes detected", "No breaking changes")


@pytest.fixture(scope="module")
def oasdiff():
    program = CACHE / f"oasdiff-{OASDIFF_VERSION}" / "oasdiff"
    if not program.exists():
        run("go", "install", f"github.com/oasdiff/oasdiff@{OASDIFF_VERSION}", GOBIN=program.parent)
    return program


@pytest.fixture
def released(chain):
    return chain["old-1"].get("/v3/api-docs")


@pytest.fixture
def compare(oasdiff, released, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    old.write_text(json.dumps(released))

    def with_release(document):
        new.write_text(json.dumps(document))
        return run(
            *(oasdiff, "breaking", old, new, "--flatten-params", "--flatten-allof", "--auto-upgrade"),
            # By default it lets a request's field go, which the broker would then refuse, and a reply's optional one.
            *("--fail-on", "WARN", "--severity-levels", HERE / "oasdiff-levels.txt"),
            "--allow-external-refs=false",
        )

    return with_release


def test_nothing_breaks(compare, chain):
    assert compare(chain["new-1"].get("/v3/api-docs")).startswith(NOTHING_BREAKS)


def test_other_text_with_the_same_meaning_passes(compare, released):
    for path in released["paths"].values():
        shared = path.pop("parameters", [])
        for call in path.values():
            call.update(description="Other words.", parameters=shared + call.get("parameters", []))
    renamed = json.dumps(released, sort_keys=True).replace("RegionPage", "PageOfRegions")
    assert compare(json.loads(renamed)).startswith(NOTHING_BREAKS)


@pytest.mark.parametrize(
    ("place", "removed", "finding"),
    [
        ("paths", "/topology", "api-path-removed"),
        ("components.schemas.CreateRegion.properties", "ttlSeconds", "request-property-removed"),
        ("components.schemas.Region.properties", "checksum", "response-optional-property-removed"),
    ],
    ids=["route", "field of a request", "field of a reply"],
)
def test_a_removal_is_found(compare, released, place, removed, finding):
    del functools.reduce(operator.getitem, place.split("."), released)[removed]
    with pytest.raises(CommandError, match=finding):
        compare(released)
