"""A model is loaded once, is whole or absent, and never stands for stale weights."""

import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from checkpoints import assert_same, save, save_letters, save_sharded, values, write_index
from support import MIB, TOKEN, command_line, extra, names, run_worker

THREE = {f"model-0000{n}-of-00003.safetensors": letter for n, letter in enumerate("abc", 1)}
HUB_ID = "acme/tiny"


def folder_with_config(folder, value=1, config="{}"):
    save_letters(folder, THREE, THREE, value)
    (folder / "config.json").write_text(config)
    return folder


def ids(broker):
    return [region.id for region in broker.regions()]


@pytest.fixture
def model(tmp_path):
    return folder_with_config(tmp_path / "m")


@pytest.fixture
def hub_cache(tmp_path):
    """The environment of a machine whose cache has the model, and that reaches no hub."""
    repository = tmp_path / "hub/models--acme--tiny"
    folder_with_config(repository / "snapshots" / ("c" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("c" * 40)
    return {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}


def test_loading_the_same_model_again_is_no_error(alpha, broker, model, tmp_path):
    broker.load_model(model)
    made = ids(broker)
    (tmp_path / "link").mkdir()
    (tmp_path / "link/m").symlink_to(model)
    copy = shutil.copytree(model, tmp_path / "elsewhere/m", copy_function=shutil.copy)
    os.utime(model / "config.json", (1, 1))
    for source in (model, f"{model}/", tmp_path / "link/m", copy):
        assert broker.load_model(source).name == "m"
        command_line(alpha, "load", source)
    assert ids(broker) == made


@pytest.mark.parametrize("change", [{"value": 2}, {"config": "{ }"}], ids=["weights", "configuration"])
def test_a_retrained_folder_is_not_served_stale(alpha, broker, model, change):
    earlier = broker.load_model(model)
    fingerprint, made = earlier.fingerprint, ids(broker)
    folder_with_config(model, **change)
    for source in (model, "m"):
        with pytest.raises(boltmem.NameTakenError, match=r"has changed since .* --replace"):
            broker.load_model(source)
    assert "has changed since" in command_line(alpha, "load", model, expect=5).stderr
    assert ids(broker) == made

    assert broker.load_model(model, replace=True).fingerprint != fingerprint
    assert values(earlier)["c"] == 1
    folder_with_config(model, value=3)
    command_line(alpha, "load", model, "--replace")
    assert values(broker.tensors("m")) == {"a": 3, "b": 3, "c": 3}


def test_another_machines_sizes_and_times_prove_nothing(alpha, broker, peer, model):
    def write(value):
        for file in folder_with_config(model, value).iterdir():
            os.utime(file, (1, 1))  # As in an image that was built reproducibly.

    write(1)
    peer.load_model(model)
    broker.load_model("m")
    write(2)
    with pytest.raises(boltmem.NameTakenError, match="--replace"):
        broker.load_model(model)
    command_line(alpha, "load", model, expect=5)


def test_a_model_outlives_its_folder_and_a_bad_replacement(broker, model):
    broker.load_model(model)
    (model / min(THREE)).unlink()
    with pytest.raises(boltmem.InvalidWeightsError, match="missing"):
        broker.load_model(model, replace=True)
    shutil.rmtree(model)
    assert values(broker.load_model("m"))["a"] == 1


def test_the_fingerprint_follows_the_content_alone(broker, peer, model, tmp_path):
    fingerprint = broker.load_model(model).fingerprint
    assert re.fullmatch("sha256:[0-9a-f]{64}", fingerprint)
    copy = folder_with_config(tmp_path / "copy")
    (copy / "README.md").write_text("A note.")
    assert peer.load_model(copy, "another-name").fingerprint == fingerprint
    assert peer.load_model("m").fingerprint == fingerprint
    save_letters(copy, {max(THREE): "c"}, value=np.nextafter(np.float32(1), 2))
    assert broker.load_model(copy).fingerprint != fingerprint


def test_a_hub_id_names_a_model_everywhere(alpha, beta, broker, peer, hub_cache):
    assert "Loaded tiny:" in command_line(alpha, "load", HUB_ID, environment=hub_cache).stdout
    assert [(each["node"], each["source"], each["commit"]) for each in peer.models()] == [("alpha", HUB_ID, "c" * 40)]
    broker.push_to_all(HUB_ID).wait(60)
    assert peer.tensors(HUB_ID).name == "tiny"
    peer.unload(HUB_ID)
    command_line(beta, "pull", HUB_ID, "alpha")
    command_line(alpha, "rm", HUB_ID, "--node", "beta")
    assert names(peer) == []
    command_line(alpha, "push", HUB_ID, "beta")
    command_line(alpha, "unload", HUB_ID)
    with pytest.raises(boltmem.RegionNotFoundError, match=HUB_ID):
        broker.tensors(HUB_ID)
    assert [each["node"] for each in broker.models(HUB_ID)] == ["beta"]
    assert (
        "hf download acme/absent" in command_line(alpha, "load", "acme/absent", expect=1, environment=hub_cache).stderr
    )


def test_python_finds_a_hub_id_in_the_cache_or_on_a_peer(alpha, beta, broker, peer, hub_cache, monkeypatch, tmp_path):
    extra("huggingface_hub")
    code = f"print(boltmem.connect().load_model({HUB_ID!r}).fingerprint)"
    for key, value in hub_cache.items():
        monkeypatch.setenv(key, value)
    fingerprint = run_worker(alpha, code)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    assert run_worker(beta, code) == fingerprint
    absent = "try: boltmem.connect().load_model('acme/absent')\nexcept boltmem.InvalidWeightsError as e: print(e)"
    assert "no node has a model of that name, and the hub did not give it" in run_worker(beta, absent)


@pytest.mark.parametrize("way", ["load", "fetch"])
def test_those_who_bring_one_model_at_once_get_one_copy(alpha, beta, broker, peer, tmp_path, way):
    folder = tmp_path / "m"
    folder.mkdir()
    arrays = {name: np.full(24 * MIB, ord(name), "uint8") for name in "abc"}
    for file_name, name in THREE.items():
        save(folder / file_name, {name: arrays[name]})
    source, command = (folder, ["load", folder]) if way == "load" else ("m", ["pull", "m", "beta"])
    if way == "fetch":
        peer.load_model(folder)

    def bring(delay):
        time.sleep(delay)  # To meet the commands, which take a moment to start.
        with boltmem.connect(alpha.url) as own:
            return own.load_model(source)["a"].region.id

    with ThreadPoolExecutor(8) as pool:
        commands = [pool.submit(command_line, alpha, *command) for _ in range(2)]
        regions = set(pool.map(bring, [0.6, 0.6, 0.6, 0.7, 0.8, 0.9]))
        assert [each.result().returncode for each in commands] == [0, 0]
    assert regions == {broker.get("m:0").id}
    assert sorted(names(broker)) == ["m", "m:0", "m:1", "m:2"]
    assert_same(broker.tensors("m"), arrays)


def test_a_fine_tune_is_never_mixed_with_the_model_before_it(broker, peer, tmp_path):
    save_sharded(tmp_path / "base")
    tuned = save_sharded(tmp_path / "tuned", seed=1)
    broker.load_safetensors(tmp_path / "base", name="m")
    broker.push_to_all("m").wait(60)
    broker.unload("m")
    broker.load_safetensors(tmp_path / "tuned", name="m")
    peer.delete("m:0")
    assert names(peer) == ["m:1", "m:2"]
    with pytest.raises(boltmem.NameTakenError, match=r"m:1 .* --replace"):
        broker.push_to_all("m").wait(60)
    assert (names(peer), [each["state"] for each in peer.models(node="beta")]) == (["m:1", "m:2"], ["partial"])
    broker.push_to_all("m", replace=True).wait(60)
    assert_same(peer.tensors("m"), tuned)


def test_a_part_that_expires_takes_its_manifest_but_no_other_whole_goes(broker, model):
    broker.load_model(model)
    broker.get("m:files").renew(1)
    with pytest.raises(boltmem.RegionGoneError, match="its part m:files went"):
        broker.get("m", signal=1, timeout=60)
    broker.create(64, name="group").seal()
    broker.create(8, name="group:0", labels={"boltmem.part-of": "group"}).delete()
    assert "group" in names(broker)


@pytest.mark.parametrize("connection", ["broker", "remote"])
def test_a_reader_that_a_replacement_overtakes_gets_one_model(alpha, model, request, monkeypatch, connection):
    reader = request.getfixturevalue(connection)
    with boltmem.connect(alpha.url) as writer:
        writer.load_model(model)
        open_region, pending = reader.open, ["m:1"]

        def open_after_replacement(ref, **options):
            if ref in pending:
                pending.clear()
                writer.load_model(folder_with_config(model, value=2), replace=True)
            return open_region(ref, **options)

        monkeypatch.setattr(reader, "open", open_after_replacement)
        assert [tensor.numpy(copy=True).item() for tensor in reader.tensors("m").values()] == [2, 2, 2]
    assert not pending


@pytest.mark.long
def test_peers_that_disagree_on_a_name_are_not_chosen_between(tmp_path):
    small = {"boltmem.capacity": "16MB"}
    with (
        BrokerProcess("one", small) as one,
        peer_of(one, "two", small) as two,
        peer_of(one, "three", small) as three,
        boltmem.connect(two.url) as peer,
        boltmem.connect(three.url) as third,
    ):
        command_line(one, "load", folder_with_config(tmp_path / "one/m"))
        peer.load_model(folder_with_config(tmp_path / "two/m", value=2))
        eventually(lambda: len(third.models("m")) == 2, "the third to reach both")
        with pytest.raises(boltmem.NameTakenError, match=r"one and two have different models.*--replace"):
            third.load_model("m")
        peer.load_model(folder_with_config(tmp_path / "two/m"), replace=True)
        assert values(third.load_model("m"))["a"] == 1


@pytest.mark.long
def test_a_model_that_does_not_fit_is_refused_with_a_capacity_that_does(tmp_path):
    for name in "abc":
        save(tmp_path / name, {name: np.zeros(3 * MIB, "uint8")})
    write_index(tmp_path, {name: name for name in "abc"})
    settings = {"boltmem.slab-size": "4MB"}
    with (
        BrokerProcess("tight", settings | {"boltmem.capacity": "8MB"}) as tight,
        peer_of(tight, "fragmented", settings | {"boltmem.capacity": "10MB"}) as fragmented,
        boltmem.connect(fragmented.url) as pinning,
    ):
        small_regions = [pinning.create("64KiB") for _ in range(32)]
        pins = {region.info["handle"]["slab"]: region for region in small_regions}
        for region in small_regions:
            if region is not pins[region.info["handle"]["slab"]]:
                region.delete()
        figures = []
        for server, cause in ((tight, "it takes 9.0"), (fragmented, "in pieces that are too small")):
            with boltmem.connect(server.url) as broker, pytest.raises(boltmem.NoRoomError, match=cause) as caught:
                broker.load_model(tmp_path, "m")
            assert cause in command_line(server, "load", tmp_path, "--name", "m", expect=7).stderr
            figures.append(re.search(r"--boltmem.capacity=(\w+)", str(caught.value))[1])
        assert tight.get("/node")["slabs"] == 0
        figure, beside_the_pins = figures
        assert int(beside_the_pins.removesuffix("MB")) > int(figure.removesuffix("MB"))
        with peer_of(tight, "ample", settings | {"boltmem.capacity": figure}) as ample:
            command_line(ample, "load", tmp_path, "--name", "m")
            assert f"capacity={figure}" in command_line(ample, "push", "m", "tight", expect=7).stderr
            assert f"capacity={figure}" in command_line(tight, "pull", "m", "ample", expect=7).stderr
        assert tight.get("/node")["slabs"] == 0


def test_a_replacement_that_does_not_fit_leaves_the_model(small, small_broker, tmp_path):
    save(tmp_path / "model.safetensors", {"a": np.ones(3 * MIB, "uint8")})
    small_broker.load_model(tmp_path, "m").close()
    save(tmp_path / "model.safetensors", {"a": np.ones(9 * MIB, "uint8")})
    with pytest.raises(boltmem.NoRoomError):
        small_broker.load_model(tmp_path, "m", replace=True)
    command_line(small, "load", tmp_path, "--name", "m", "--replace", "--token", TOKEN, expect=7)
    assert small_broker.tensors("m")["a"].shape == (3 * MIB,)
