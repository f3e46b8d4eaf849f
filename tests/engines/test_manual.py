"""Runs each example on the engines' page, as it is printed there."""

import re

import pytest

from brokers import REPOSITORY
from support import run_worker

EXAMPLES = re.findall(r"^```python\n(.*?)^```", (REPOSITORY / "docs/engines.md").read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=["mlx-lm", "prefix-cache", "transformers"])
def test_an_example_prints_what_its_comment_says(studios, example):
    assert run_worker(studios[0], example) == re.search(r"\)  # (.*)$", example, re.M)[1]
