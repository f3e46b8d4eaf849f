"""The ranks of a sharded model have entries of their own, and resume at a length that all of them have."""

import contextlib
import subprocess
import sys

import pytest

import cache_models
from boltmem.engines import mlx_lm
from brokers import eventually
from cache_models import CHUNK, text
from serving import OURS, Server, clear_cache, environment, ring


def wait_for_entries(studios, counts):
    """An answer waits only for the first rank's writes."""
    eventually(lambda: [studio.get("/cache")["entries"] for studio in studios] == counts, f"{counts} entries")


def change_first_layer(weights):
    weights["model.layers.0.self_attn.v_proj.weight"] *= -1


# A prompt of two chunks leaves two entries for the plain layer, and a snapshot for the one with a window.
@pytest.mark.parametrize(("flags", "short", "long"), [([], [2, 2], [3, 3]), (["--pipeline"], [1, 1], [2, 1])])
def test_servers_agree(studios, broker, cold, folder_of, tmp_path, flags, short, long):
    folder, prompt = folder_of("two-kinds"), text(2 * CHUNK + 9)
    expected = cold.ask(prompt, folder)
    with contextlib.ExitStack() as stack:
        first, _ = (
            stack.enter_context(Server(OURS, node, "--model", folder, "--prompt-cache-size", 0, *flags, **variables))
            for node, variables in zip(studios, ring(tmp_path), strict=True)
        )
        assert first.ask(prompt) == expected.resumed_at(0)
        wait_for_entries(studios, long)
        assert first.ask(prompt) == expected.resumed_at(2 * CHUNK)
        assert first.ask(prompt, seed=1) == expected.resumed_at(2 * CHUNK)

        first.ask("Its writes come last.")
        clear_cache(studios[1])
        assert first.ask(prompt[: CHUNK + 9]).cached == 0
        eventually(lambda: studios[1].get("/cache")["entries"] == short[1], "the second rank's entries")
        assert first.ask(prompt) == expected.resumed_at(CHUNK)

        # A request that makes the ranks load another model is stored too.
        tuned = cache_models.save(tmp_path / "tuned", "two-kinds", change=change_first_layer)
        expected, before = cold.ask(prompt, tuned), studios[1].get("/cache")["entries"]
        assert first.ask(prompt, tuned) == expected.resumed_at(0)
        eventually(lambda: studios[1].get("/cache")["entries"] == before + long[1], "the second rank's entries")
        assert first.ask(prompt, tuned) == expected.resumed_at(2 * CHUNK)

    whole = mlx_lm.load(folder, broker)
    assert next(mlx_lm.stream_generate(*whole, prompt)).cached_tokens == 0


_SCRIPT = """
import sys, urllib.request
import mlx.core as mx
import mlx_lm as engine
from mlx_lm.generate import generation_stream
from boltmem.engines import mlx_lm

folder, tuned, url, long = sys.argv[1:]
group = mx.distributed.init()

def ask(*prompts):
    for prompt in prompts:
        ours, theirs = (list(each.stream_generate(*loaded, prompt, max_tokens=4)) for each in (mlx_lm, engine))
        assert mx.allclose(ours[-1].logprobs, theirs[-1].logprobs, atol=2e-4)
        print(ours[-1].cached_tokens)
    mx.synchronize(generation_stream)

loaded = mlx_lm.sharded_load(folder, pipeline_group=group)
ask(long, long)
if group.rank() == 1:
    urllib.request.urlopen(urllib.request.Request(url + "/cache", method="DELETE"))
ask(long[:300], long)
loaded = mlx_lm.sharded_load(tuned, pipeline_group=group, replace=True)
ask(long, long)
"""


def test_scripts_agree(studios, folder_of, tmp_path):
    # The first rank's share of this model is the same, and its state is not.
    tuned = cache_models.save(tmp_path / "two-kinds", "two-kinds", change=change_first_layer)
    command, prompt = [sys.executable, "-c", _SCRIPT, folder_of("two-kinds"), tuned], text(2 * CHUNK + 9)
    with contextlib.ExitStack() as stack:
        ranks = []
        for node, variables in zip(studios, ring(tmp_path), strict=True):
            options = {"env": environment(node, **variables), "stdout": subprocess.PIPE, "text": True}
            ranks.append(subprocess.Popen([*command, node.url, prompt], **options))
            stack.callback(ranks[-1].kill)
        for rank in ranks:
            assert rank.communicate(timeout=300)[0].split() == ["0", "512", "0", "256", "0", "512"]
