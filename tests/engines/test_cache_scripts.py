"""`boltmem.engines.mlx_lm.generate`, against mlx-lm's own."""

import json
import shutil

import mlx.core as mx
import mlx_lm as engine
import numpy as np
import pytest
import safetensors.numpy
from mlx_lm.models import cache as engine_cache
from mlx_lm.sample_utils import make_logits_processors

import boltmem
import cache_models
from boltmem.engines import _entries as entries
from boltmem.engines import mlx_lm
from boltmem.engines._mlx_cache import identity
from boltmem.engines._mlx_cache.shared import SharedStates
from cache_models import CHUNK, text
from serving import Answer

QUANTIZED = {"kv_bits": 8, "kv_group_size": 64, "quantized_kv_start": 0}


def ask(loaded, prompt, generate=mlx_lm.stream_generate, tokens=4, **options):
    responses = list(generate(*loaded, prompt, max_tokens=tokens, **options))
    logprobs = [value for response in responses for value in response.logprobs.reshape(-1).tolist()]
    return Answer(getattr(responses[-1], "cached_tokens", 0), [response.token for response in responses], logprobs)


def cold(loaded, prompt, **options):
    return ask(loaded, prompt, engine.stream_generate, **options)


@pytest.mark.parametrize("kind", ["plain", "sliding", "wide-window", "recurrent", "hybrid", "chunked"])
def test_a_peer_resumes_each_class_of_cache(broker, peer, folder_of, kind):
    here, there = (mlx_lm.load(folder_of(kind), node) for node in (broker, peer))
    prompt = text(2 * CHUNK + 2)
    expected = cold(here, prompt)
    assert ask(here, prompt, snapshot_at=[CHUNK + 9]) == expected.resumed_at(0)
    assert ask(there, prompt) == expected.resumed_at(2 * CHUNK)
    # These leave a single token to compute, and a whole chunk.
    for shorter in (prompt[:CHUNK] + "!", prompt[: 2 * CHUNK]):
        assert ask(there, shorter) == cold(here, shorter).resumed_at(CHUNK)


@pytest.mark.parametrize("kind", ["plain", "sliding", "recurrent"])
def test_a_chunk_that_the_reply_completes_is_stored(broker, folder_of, kind):
    loaded = mlx_lm.load(folder_of(kind), broker)
    prompt = loaded[1].encode(text(CHUNK - 3))
    longer = [*prompt, *ask(loaded, prompt, tokens=6).tokens]
    assert ask(loaded, longer) == cold(loaded, longer).resumed_at(CHUNK)


def test_nodes_that_each_prepared_a_model_share_entries_whatever_its_name(broker, peer, folder_of, tmp_path):
    here = mlx_lm.load(folder_of("experts"), broker)
    there = mlx_lm.load(shutil.copytree(folder_of("experts"), tmp_path / "renamed"), peer)
    prompt = text(CHUNK + 2)
    expected = ask(here, prompt)
    assert ask(there, prompt) == expected.resumed_at(CHUNK)


def test_snapshots_go_where_a_turn_ends_and_nowhere_else(broker, folder_of):
    loaded = mlx_lm.load(folder_of("sliding"), broker)
    system, rest = text(CHUNK + 20) + "<end>", text(2 * CHUNK)
    ask(loaded, system + rest)
    for branch in (system + "?", system + rest[:CHUNK] + "?"):
        assert ask(loaded, branch) == cold(loaded, branch).resumed_at(CHUNK)


@pytest.mark.parametrize(
    "options",
    [{"logits_processors": make_logits_processors(repetition_penalty=2.0)}, {"max_kv_size": 600}],
    ids=["penalty", "window"],
)
def test_options_mean_the_same_after_a_hit(broker, folder_of, options, monkeypatch):
    loaded = mlx_lm.load(folder_of("plain"), broker)
    monkeypatch.delattr(type(loaded[0]), "make_cache")  # With one, mlx-lm ignores max_kv_size.
    prompt = text(CHUNK + 2)
    expected = cold(loaded, prompt, **options)
    assert [ask(loaded, prompt, **options) for _ in range(2)] == [expected.resumed_at(0), expected.resumed_at(CHUNK)]
    assert mlx_lm.generate(*loaded, prompt, max_tokens=4, **options) == engine.generate(
        *loaded, prompt, max_tokens=4, **options
    )


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantized_cache_is_resumed(broker, peer, folder_of, bits):
    here, there = (mlx_lm.load(folder_of("plain"), node) for node in (broker, peer))
    # A step of prefill attends to itself at full precision, so equal answers need equal steps.
    options = QUANTIZED | {"kv_bits": bits, "prefill_step_size": CHUNK}
    prompt = text(2 * CHUNK + 9)
    expected = cold(here, prompt, **options)
    assert ask(here, prompt, **options) == expected.resumed_at(0)
    assert ask(there, prompt, **options) == expected.resumed_at(2 * CHUNK)


def test_a_prompt_too_short_to_be_quantized_gets_no_quantized_state(broker, folder_of):
    loaded = mlx_lm.load(folder_of("plain"), broker)
    options = QUANTIZED | {"kv_bits": 4, "quantized_kv_start": 400}
    long = text(2 * CHUNK + 1)
    short = long[: CHUNK + 9]
    expected = cold(loaded, short, **options)
    ask(loaded, long, **options)
    assert ask(loaded, short, **options) == expected.resumed_at(0)
    assert ask(loaded, short, **options) == expected.resumed_at(CHUNK)
    assert ask(loaded, long, **options).cached == 2 * CHUNK


def test_a_change_to_anything_that_shapes_the_state_is_a_miss(broker, folder_of, tmp_path, monkeypatch):
    folder = cache_models.save(tmp_path / "m", "plain")
    prompt = text(CHUNK + 2)

    def is_new(loading=None, **options):
        loaded = mlx_lm.load(folder, broker, replace=True, **loading or {})
        return [ask(loaded, prompt, tokens=1, **options).cached for _ in range(2)] == [0, CHUNK]

    assert is_new()
    assert not is_new()
    assert is_new(cache_salt="tenant")
    assert is_new(cache_salt="another tenant")
    for change in ({}, {"kv_bits": 4}, {"kv_group_size": 32}, {"quantized_kv_start": 100}):
        assert is_new(**QUANTIZED | change), change
    for factor in (2.0, 4.0):
        assert is_new({"model_config": {"rope_scaling": {"type": "linear", "factor": factor}}})
    for _ in ("trained", "trained further, into the same files"):
        assert is_new({"adapter_path": str(cache_models.save_adapter(tmp_path, folder))})
    for seed in (1, 2):
        draft, _ = mlx_lm.load(cache_models.save(tmp_path / "draft", "plain", seed), broker, replace=True)
        assert is_new(draft_model=draft)
    for module, name in ((engine, "__version__"), (mx, "__version__"), (identity, "LAYOUT")):
        with monkeypatch.context() as patch:
            patch.setattr(module, name, "0.32.999")
            assert is_new(), name
    loaded = mlx_lm.load(folder, broker)
    with monkeypatch.context() as patch:
        patch.setattr(mx, "default_device", lambda: mx.Device(mx.gpu))
        assert SharedStates(loaded[0]).find(loaded[1].encode(prompt), b"").length == 0
    assert SharedStates(loaded[0]).find(loaded[1].encode(prompt), b"").length == CHUNK

    # New checkpoints at the same path.
    for checkpoint in ({"seed": 3}, {"dtype": mx.bfloat16}, {"dtype": mx.float16}):
        cache_models.save(folder, "plain", **checkpoint)
        assert is_new(), checkpoint
    cache_models.save(folder, "plain")
    assert not is_new()


def test_a_model_that_cannot_be_named_stores_nothing(studios, broker, folder_of, caplog):
    class OwnCache(engine_cache.KVCache):
        pass

    unknown, changed = (mlx_lm.load(folder_of("plain"), broker) for _ in range(2))
    unknown[0].make_cache = lambda: [engine_cache.KVCache(), OwnCache()]
    changed[0].model.embed_tokens.weight = 2 * changed[0].model.embed_tokens.weight
    dynamic = mlx_lm.load(folder_of("plain"), broker, model_config={"rope_scaling": {"type": "dynamic", "factor": 2.0}})
    prompt = text(CHUNK + 2)
    for loaded, reason in ((unknown, "OwnCache"), (changed, "parameters have changed"), (dynamic, "dynamic rope")):
        assert ask(loaded, prompt) == cold(loaded, prompt).resumed_at(0)
        assert reason in caplog.text
    assert studios[0].get("/cache")["entries"] == 0


@pytest.mark.parametrize("kind", ["plain", "sliding"])
def test_a_state_is_stored_only_under_its_own_number_of_tokens(broker, folder_of, kind):
    model, tokenizer = mlx_lm.load(folder_of(kind), broker)
    shared, tokens = SharedStates(model), tokenizer.encode(text(CHUNK + 2))
    state = shared.empty()
    model(mx.array([tokens[:-1]]), cache=state)
    assert [shared.take(state, tokens[:end], b"") is not None for end in (-2, -1, None)] == [False, True, False]


def documented_cache(broker, folder):
    """The identity as docs/engines.md gives it, so that another program can write entries."""
    fields = {
        "layout": "1",
        "weights": broker.load_model(folder).fingerprint.removeprefix("sha256:"),
        "engine": f"mlx-lm {engine.__version__}, MLX {mx.__version__}",
        "backend": "metal" if mx.metal.is_available() else "cpu",
        "overrides": "{}",
        "adapter": "",
        "layers": "KVCache,KVCache",
        "quantization": "{}",
        "quantized": "false",
    }
    return broker.prefix_cache(fields)


def test_entries_are_the_documented_safetensors_files(broker, folder_of):
    model, tokenizer = loaded = mlx_lm.load(folder_of("plain"), broker)
    cache, tokens = documented_cache(broker, folder_of("plain")), tokenizer.encode(text(2 * CHUNK + 1))
    state, keys = engine_cache.make_prompt_cache(model), cache.keys(tokens)
    model(mx.array([tokens[:-1]]), cache=state)
    second = {
        f"{number}.{name}": np.ascontiguousarray(getattr(layer, name)[:, :, CHUNK:])
        for number, layer in enumerate(state)
        for name in ("keys", "values")
    }
    expected = ask(loaded, tokens)
    with cache.lookup(keys) as hit:
        first, stored = (entry.numpy().tobytes() for entry in hit)
    np.testing.assert_equal(safetensors.numpy.load(stored), second)
    marks = {"layout": "1", "start": "256", "end": "512"}
    assert json.loads(stored[8 : 8 + int.from_bytes(stored[:8], "little")])["__metadata__"] == marks

    without_a_layer = {name: array for name, array in second.items() if name.startswith("0.")}
    for written, cached in (
        (safetensors.numpy.save(second, marks), 2 * CHUNK),
        (safetensors.numpy.save(second, marks | {"layout": f"{entries.LAYOUT}1"}), 0),
        (safetensors.numpy.save(without_a_layer, marks), 0),
        (first, 0),
        (stored[:-1], 0),
        (b"no entry", 0),
    ):
        cache.clear()
        assert cache.put(keys[0], first)
        assert cache.put(keys[1], written, parent=keys[0])
        assert ask(loaded, tokens) == expected.resumed_at(cached)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_embeddings": mx.zeros((1, 64))}, "To pass input_embeddings, use mlx-lm's own"),
        ({"prompt_cache": []}, "To pass prompt_cache, use mlx-lm's own"),
        ({"cache_salt": 7}, "cache_salt must be a string, not int"),
    ],
)
def test_what_no_key_can_cover_is_refused(broker, folder_of, options, message):
    with pytest.raises(boltmem.InvalidRequestError, match=message):
        mlx_lm.generate(*mlx_lm.load(folder_of("plain"), broker), "a", **options)


def test_a_model_from_the_engines_own_loader_is_refused(folder_of):
    with pytest.raises(boltmem.InvalidRequestError, match=r"Load it with boltmem\.engines\.mlx_lm\.load"):
        mlx_lm.generate(*engine.load(str(folder_of("plain"))), "a")
