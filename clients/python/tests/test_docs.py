"""Runs each example in the client's pages, as it is printed there."""

import re

import pytest

from brokers import REPOSITORY
from support import extra, run_worker

PAGES = {
    page: re.findall(
        r"^```python\n(.*?)^```", (REPOSITORY / f"docs/{page}.md").read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    for page in ("python", "weights", "kv-cache")
}
EXAMPLES = {f"{page}-{number}": example for page, examples in PAGES.items() for number, example in enumerate(examples)}


def test_each_page_has_examples():
    assert all(PAGES.values())


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_an_example_prints_what_its_comments_say(example, alpha, broker, peer, tmp_path, monkeypatch):
    if "safetensors" in example:
        extra("safetensors")
    if ".mlx(" in example:
        extra("mlx.core")
    if ".torch(" in example and not extra("torch").cuda.is_available() and "cuda" in example:
        pytest.skip("needs a CUDA device")
    monkeypatch.chdir(tmp_path)
    expected = re.findall(r"^ *print\(.*\)  # (.*)$", example, re.MULTILINE)
    assert expected
    assert run_worker(alpha, example).splitlines() == expected
