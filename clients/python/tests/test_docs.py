"""Runs each example in docs/python.md, as it is printed there."""

import re

import pytest

from brokers import REPOSITORY
from support import extra, run_worker

EXAMPLES = re.findall(r"^```python\n(.*?)^```", (REPOSITORY / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)


def test_the_page_has_examples():
    assert EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_its_comments_say(example, alpha, broker, peer, tmp_path, monkeypatch):
    if ".mlx(" in example:
        extra("mlx.core")
    if ".torch(" in example and not extra("torch").cuda.is_available() and "cuda" in example:
        pytest.skip("needs a CUDA device")
    monkeypatch.chdir(tmp_path)
    expected = re.findall(r"^ *print\(.*\)  # (.*)$", example, re.MULTILINE)
    assert expected
    assert run_worker(alpha, example).splitlines() == expected
