"""boltmem-prefill, on Transformers, prefills for mlx-lm. What does not fit is refused, and nothing exact is spoilt."""

import contextlib
import json
import re
import shutil

import pytest

import tiny_models
from cache_models import CHUNK, text
from serving import OURS, PREFILL, Server, clear_cache
from support import delete_regions

ARCHITECTURES = ["llama", "qwen2", "qwen3"]
ALWAYS = "--prefill-min-tokens", 1


@pytest.fixture(scope="module")
def boxes(_studios, folder_of):
    with contextlib.ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(PREFILL, _studios[0], "--model", folder_of(name), "--device", "cpu"))
            for name in ARCHITECTURES
        }
        yield {name: server.ready() for name, server in servers.items()}
    for studio in _studios:
        delete_regions(studio)
        clear_cache(studio)


@pytest.fixture(scope="module")
def decoder(_studios, boxes):
    """Whichever model a request names, two of its three servers have another."""
    with Server(OURS, _studios[1], *(f"--prefill-url={box.url}" for box in boxes.values()), *ALWAYS) as server:
        yield server


@pytest.fixture(scope="module")
def lenient(_studios, boxes):
    with Server(OURS, _studios[1], "--prefill-url", boxes["llama"].url, "--prefill-other-weights", *ALWAYS) as server:
        yield server


def divergence_in(log):
    return float(re.findall(r"The probe's divergence is (\S+),", log)[-1])


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_answer_is_that_of_mlx_lm_alone(decoder, boxes, cold, folder_of, name):
    model, box = folder_of(name), boxes[name]
    decoder.ask("Load it.", model)
    prompt = text(3 * CHUNK + 9)
    assert decoder.ask(prompt, model) == cold.ask(prompt, model).resumed_at(3 * CHUNK)
    assert divergence_in(decoder.log()) < 1e-6
    # It goes on from the entries that it has.
    prompt, before = prompt[: 2 * CHUNK] + text(2 * CHUNK + 9), box.metric("prefill_tokens_total", source="computed")
    assert decoder.ask(prompt, model, seed=1) == cold.ask(prompt, model).resumed_at(4 * CHUNK)
    assert box.metric("prefill_tokens_total", source="computed") - before == 2 * CHUNK
    assert decoder.metric("remote_prefill_tokens_total", url=box.url) == 5 * CHUNK


def swap_two_tokens(folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["a"], vocabulary["b"] = vocabulary["b"], vocabulary["a"]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


FAULTS = {
    "theta": (lambda folder: tiny_models.change_config(folder, rope_theta=10_100.0), "its rope setting is"),
    "scaling": (
        lambda folder: tiny_models.change_config(folder, rope_scaling={"type": "linear", "factor": 2.0}),
        "its rope setting is",
    ),
    # Only mlx-lm has this setting, so only the probe can show it.
    "rotation": (lambda folder: tiny_models.change_config(folder, rope_traditional=True), "does not compute as"),
    "tokenizer": (swap_two_tokens, "its tokenizer is not this model's"),
    "shape": (lambda folder: tiny_models.save_float32(folder, "llama", num_key_value_heads=4), "other shapes"),
    "depth": (lambda folder: tiny_models.save_float32(folder, "llama", num_hidden_layers=3), "it has 2 layers"),
    "stranger": (lambda folder: tiny_models.save(folder, "dense", seed=5), "does not compute as"),
}


def check_refused(server, box, cold, model, why):
    start, counted = len(server.log()), server.metric("remote_prefill_fallbacks_total", url=box.url, reason="refused")
    server.ask("Load it.", model)
    for _ in range(2):
        prompt = text(CHUNK + 9)
        assert server.ask(prompt, model) == cold.ask(prompt, model).resumed_at(0)
    (said,) = [line for line in server.log()[start:].splitlines() if f"not on {box.url}." in line]
    assert why in said
    assert server.metric("remote_prefill_fallbacks_total", url=box.url, reason="refused") == counted + 2


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_refuses_even_with_the_flag(lenient, boxes, cold, folder_of, tmp_path, fault):
    change, why = FAULTS[fault]
    model = shutil.copytree(folder_of("llama"), tmp_path / fault)
    if fault == "stranger":
        (model / "model.safetensors").unlink()
    change(model)
    check_refused(lenient.ready(), boxes["llama"], cold, model, why)


def test_the_check_refuses_another_architecture_even_with_the_flag(lenient, boxes, cold, folder_of):
    check_refused(lenient.ready(), boxes["llama"], cold, folder_of("qwen2"), "its architecture is llama")


@pytest.mark.parametrize(("name", "why"), [("llama-8bit", "--prefill-other-weights"), ("sliding", "used only for")])
def test_the_check_refuses_a_model_that_no_server_has(decoder, boxes, cold, folder_of, name, why):
    check_refused(decoder.ready(), boxes["llama"], cold, folder_of(name), why)


def test_other_weights_serve_whoever_asked_for_them_and_nobody_else(lenient, cold, folder_of):
    model, prompt = folder_of("llama-8bit"), text(3 * CHUNK - 4)
    lenient.ask("Load it.", model)
    # Each reply completes a chunk. The second resumes from the process's own cache.
    assert lenient.ask(prompt, model).cached == 2 * CHUNK
    assert 1e-6 < divergence_in(lenient.log()) < 0.1
    assert lenient.ask(prompt, model, seed=1).cached == len(prompt) - 1
    with Server(OURS, lenient.broker, "--model", model) as exact:
        assert exact.ask(prompt) == cold.ask(prompt, model).resumed_at(0)
