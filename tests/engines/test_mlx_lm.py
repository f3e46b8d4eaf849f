"""`boltmem.engines.mlx_lm.load`, against mlx-lm's own loader."""

import gc
import os
import shutil
import subprocess
import sys
import types

import mlx.core as mx
import mlx_lm as engine
import numpy as np
import pytest

import boltmem
import tiny_models
from boltmem.engines import mlx_lm
from brokers import BrokerProcess, eventually
from support import names
from tiny_models import TOKENS, weight_bytes

UNCHANGED = ["dense", "tied", "gemma", "dense-4bit", "dense-8bit", "experts-4bit", "real"]
REWRITTEN = ["experts", "mixtral"]


def logits(model):
    return np.array(model(mx.array(TOKENS)).astype(mx.float32)).tobytes()


def listed(broker):
    return {each["name"]: each["preparedFrom"] for each in broker.models(node=broker.node()["node"])}


@pytest.mark.parametrize("kind", UNCHANGED + REWRITTEN)
def test_logits_are_the_engines_own_here_and_on_a_peer(broker, peer, folder_of, kind):
    theirs, their_tokenizer, their_config = engine.load(str(folder_of(kind)), return_config=True)
    expected = logits(theirs)
    name = broker.load_model(folder_of(kind)).name
    for source, node in ((name, peer), (folder_of(kind), broker), (name, peer)):
        model, tokenizer, config = mlx_lm.load(source, node, return_config=True)
        assert logits(model) == expected
        assert (type(model), config) == (type(theirs), their_config)
        assert tokenizer.encode("Grüß dich") == their_tokenizer.encode("Grüß dich")
        assert tokenizer.eos_token_ids == their_tokenizer.eos_token_ids
    assert list(listed(peer).values()) == [name if kind in REWRITTEN else None]


def test_the_finished_weights_are_shared_and_go_with_their_model(broker, peer, folder_of):
    expected = logits(mlx_lm.load(folder_of("experts"), broker)[0])
    (prepared,) = listed(broker)
    assert broker.tensors(prepared)["model.layers.0.mlp.switch_mlp.up_proj.weight"].shape == (4, 256, 128)
    made = [region.id for region in broker.regions()]
    for node in (broker, peer):
        assert logits(mlx_lm.load("experts", node)[0]) == expected
    assert ([region.id for region in broker.regions()], listed(peer)) == (made, {prepared: "experts"})

    with pytest.raises(boltmem.RegionNotFoundError, match="only as an engine prepared it"):
        mlx_lm.load("experts", peer, model_config={"num_experts_per_tok": 1})
    mlx_lm.load(folder_of("experts"), broker, model_config={"num_experts_per_tok": 1})
    broker.load_model(folder_of("experts"))
    assert len(listed(broker)) == 3
    broker.unload("experts")
    broker.unload("experts", node="studio-2")
    assert names(broker) == names(peer) == []


def test_a_node_needs_no_room_for_both_forms(tmp_path):
    folder = tiny_models.save(tmp_path / "m", "experts", num_experts=16)
    expected = logits(engine.load(str(folder))[0])
    settings = {"boltmem.capacity": int(1.3 * weight_bytes(folder))}
    with BrokerProcess("tight", settings) as tight, boltmem.connect(tight.url) as node:
        node.load_model(folder).close()
        shutil.rmtree(folder)
        assert logits(mlx_lm.load("m", node)[0]) == expected
        assert list(listed(node).values()) == ["m"]


@pytest.mark.parametrize("kind", ["dense", "experts"])
def test_a_retrained_folder_is_refused_until_it_replaces_the_model(broker, tmp_path, kind):
    mlx_lm.load(tiny_models.save(tmp_path / "m", kind), broker)
    tiny_models.save(tmp_path / "m", kind, seed=1)
    for source in (tmp_path / "m", "m"):
        with pytest.raises(boltmem.NameTakenError, match=r"has changed .* --replace"):
            mlx_lm.load(source, broker)
    assert logits(mlx_lm.load("m", broker, replace=True)[0]) == logits(engine.load(str(tmp_path / "m"))[0])
    assert len(listed(broker)) == 1


def test_a_model_holds_its_regions_for_as_long_as_it_lives(broker, folder_of):
    model, _ = mlx_lm.load(folder_of("dense"), broker)
    assert "dense:0" in {hold["name"] for hold in broker.holds()}
    del model
    gc.collect()
    eventually(lambda: not [hold for hold in broker.holds() if hold["name"] == "dense:0"], "the holds to end")


def test_on_metal_no_copy_is_asked_for(broker, folder_of, monkeypatch):
    """Linux has no Metal, so this shows only what the adapter asks for, and that MLX's refusal is not hidden."""
    monkeypatch.setattr(mx, "metal", types.SimpleNamespace(is_available=lambda: True))
    offered = []

    def asarray(pages, *, copy):
        offered.append((copy, pages.ctypes.data % 4096))
        raise ValueError("no Metal")

    monkeypatch.setattr(mx, "asarray", asarray)
    with pytest.raises(boltmem.CannotShareError):
        mlx_lm.load(folder_of("dense"), broker)
    assert offered == [(False, 0)]


def test_an_engine_that_does_not_fit_is_named_before_any_work(broker, folder_of, monkeypatch):
    monkeypatch.setattr(engine.utils, "load_model", lambda model_path, lazy=False: None)
    with pytest.raises(boltmem.EngineError, match=r'mlx-lm 0\.\d+.* does not fit.*pip install "mlx-lm>='):
        mlx_lm.load(folder_of("dense"), broker)
    assert names(broker) == []


def test_weights_alone_are_no_model_for_an_engine(broker, folder_of):
    broker.load_safetensors(folder_of("dense"), name="bare")
    with pytest.raises(boltmem.InvalidWeightsError, match=r"no config\.json"):
        mlx_lm.load("bare", broker)


ANOTHER_PROCESS = """
import sys
import mlx.core as mx, numpy as np
from boltmem.engines import mlx_lm
model, _ = mlx_lm.load("dense")
sys.stdout.buffer.write(np.array(model(mx.array(%r)).astype(mx.float32)).tobytes())
"""


def test_two_processes_run_one_model_and_on_metal_from_the_same_pages(broker, folder_of):
    model, _ = mlx_lm.load(folder_of("dense"), broker)
    made = [region.id for region in broker.regions()]
    command = [sys.executable, "-c", ANOTHER_PROCESS % (TOKENS,)]
    environment = {**os.environ, "BOLTMEM_URL": broker.url}
    assert subprocess.check_output(command, env=environment, timeout=300) == logits(model)
    assert [region.id for region in broker.regions()] == made
    if mx.metal.is_available():
        in_slab = broker.tensors("dense")["model.embed_tokens.weight"].mlx()
        ours, shared = (np.asarray(each.view(mx.uint8)) for each in (model.model.embed_tokens.weight, in_slab))
        assert ours.ctypes.data == shared.ctypes.data
