"""The suite's own Python has the extras from a wheel. They must also come from a git URL."""

import functools
import json
import subprocess
import sys

from brokers import REPOSITORY


def test_the_extras_install_from_a_git_url(tmp_path):
    requirement = f"boltmem[mlx-lm,transformers] @ git+file://localhost{REPOSITORY}#subdirectory=clients/python"
    pip = [sys.executable, "-m", "pip", "install", "--quiet"]
    run = functools.partial(subprocess.check_output, cwd=tmp_path, timeout=600)
    plan = [*pip, "--dry-run", "--report", "-", requirement]
    # Whatever else the extras need is there already.
    assert {package["metadata"]["name"] for package in json.loads(run(plan))["install"]} <= {"boltmem"}
    (package,) = json.loads(run([*plan, "--force-reinstall", "--no-deps"]))["install"]
    assert {"mlx-lm", "transformers"} <= set(package["metadata"]["provides_extra"])
    run([*pip, "--no-deps", "--target", tmp_path, requirement])
    shown = run(["bin/boltmem-mlx-server", "--help"], env={"PYTHONPATH": str(tmp_path)})
    assert b"--replace" in shown
    assert b"--draft-model" in shown
    assert b"--device" in run(["bin/boltmem-prefill", "--help"], env={"PYTHONPATH": str(tmp_path)})
