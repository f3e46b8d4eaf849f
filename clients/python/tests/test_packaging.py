"""Installing the package, with no network."""

import os
import shutil
import subprocess
import sys

import pytest

import boltmem
from brokers import REPOSITORY
from support import extra

_OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture
def checkout(tmp_path):
    """A copy of the working tree's package, since building writes beside the source."""
    for tool in ("setuptools", "wheel", "pip"):
        extra(tool)
    ignored = shutil.ignore_patterns("build", "*.egg-info", "__pycache__", ".*")
    shutil.copytree(REPOSITORY / "clients/python", tmp_path / "checkout/clients/python", ignore=ignored)
    return tmp_path / "checkout"


def modules_in(folder):
    return {path.relative_to(folder) for path in folder.glob("boltmem/**/*.py")}


def check_install(requirement, site, server):
    run(sys.executable, "-m", "pip", "install", *_OFFLINE, "--target", site, requirement)
    code = """
import boltmem, importlib.metadata as metadata, re, sys
with boltmem.connect(sys.argv[1]) as broker:
    region = broker.create(3)
    region.numpy()[:] = 65
    print(boltmem.__file__, region.read().decode(), metadata.version("boltmem"))
# Older setuptools writes "numpy (>=1.23)".
needs = [re.sub("[ ()]", "", need) for need in metadata.requires("boltmem") if "extra" not in need]
print(needs, {"torch", "mlx"} & set(sys.modules))
"""
    printed = run(sys.executable, "-c", code, server.url, env={**os.environ, "PYTHONPATH": str(site)}, cwd=site.parent)
    assert printed.splitlines() == [f"{site}/boltmem/__init__.py AAA {boltmem.__version__}", "['numpy>=1.23'] set()"]
    assert (site / "boltmem/py.typed").exists()
    assert modules_in(site) == modules_in(REPOSITORY / "clients/python/src")


def test_it_installs_from_a_wheel(checkout, tmp_path, alpha):
    run(sys.executable, "-m", "pip", "wheel", *_OFFLINE, "--wheel-dir", tmp_path, checkout / "clients/python")
    (wheel,) = tmp_path.glob("boltmem-*-py3-none-any.whl")
    check_install(wheel, tmp_path / "site", alpha)


def test_it_installs_from_a_git_url(checkout, tmp_path, alpha):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *step, cwd=checkout)
    check_install(f"git+file://{checkout}#subdirectory=clients/python", tmp_path / "site", alpha)
