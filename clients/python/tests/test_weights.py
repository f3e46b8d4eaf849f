"""Loading models, and using them."""

import re

import numpy as np
import pytest

import boltmem
from brokers import REPOSITORY, eventually
from checkpoints import INDEX, assert_same, entry, raw_file, save, save_sharded
from support import MIB, extra, names, next_line, run_worker, worker

PAGE = 16 << 10
DTYPES = [
    *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"),
]


@pytest.fixture
def model(tmp_path):
    return save(
        tmp_path / "model.safetensors", {"w": np.arange(6, dtype="float32").reshape(2, 3), "z": np.ones(3, "u1")}
    )


def test_every_dtype(broker, tmp_path):
    torch = extra("torch")
    extra("ml_dtypes")
    saved = {name: torch.arange(6).reshape(2, 3).to(getattr(torch, name)) for name in DTYPES}
    extra("safetensors.torch").save_file(saved, tmp_path / "all.safetensors")
    weights = broker.load_safetensors(tmp_path / "all.safetensors", name="all")
    assert weights.keys() == saved.keys()
    for name, expected in saved.items():
        tensor, raw = weights[name], expected.view(torch.uint8).numpy().tobytes()
        assert (tensor.name, tensor.dtype, tensor.shape, tensor.nbytes) == (name, name, (2, 3), len(raw))
        assert (tensor.numpy().dtype.name, tensor.numpy().tobytes(), bytes(tensor.memoryview())) == (name, raw, raw)
        assert (tensor.torch().dtype, tensor.torch().tolist()) == (expected.dtype, expected.tolist())
        assert tensor.offset % PAGE == 0
    assert torch.equal(torch.from_dlpack(weights["bfloat16"]), saved["bfloat16"])


def test_packed_dtypes_are_viewed_as_bytes(broker, tmp_path):
    torch = extra("torch")
    pairs = torch.arange(6, dtype=torch.uint8).reshape(2, 3)
    extra("safetensors.torch").save_file({"w": pairs.view(torch.float4_e2m1fn_x2)}, tmp_path / "f4")
    tensor = broker.load_safetensors(tmp_path / "f4", name="f4")["w"]
    assert (tensor.dtype, tensor.shape, tensor.numpy().tolist()) == ("float4_e2m1fn", (2, 6), pairs.tolist())

    # The package reads six-bit types, but has no way to write them.
    content = raw_file({"a": entry(0, 3, "F6_E2M3", [2, 2]), "b": entry(3, 6, "F6_E3M2", [1, 4])}, b"abcdef")
    (tmp_path / "f6").write_bytes(content)
    weights = broker.load_safetensors(tmp_path / "f6", name="f6")
    expected = {name: bytes(fields["data"]) for name, fields in extra("safetensors").deserialize(content)}
    assert {name: tensor.numpy().tobytes() for name, tensor in weights.items()} == expected
    assert (weights["a"].numpy().shape, weights["b"].numpy().shape) == ((3,), (1, 3))


def test_scalars_empty_tensors_metadata_and_any_name(broker, tmp_path):
    arrays = {
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 4), "float32"),
        "層.0/größe 🙂": np.arange(3, dtype="int16"),
        'a "b"\\\n': np.ones(PAGE, "int8"),
        "": np.array(True),
        "zero at the end": np.zeros(0, "bool"),
    }
    metadata = {"format": "pt", "ключ": "値"}
    broker.load_safetensors(str(save(tmp_path / "odd", arrays, metadata)), name="odd")
    weights = broker.tensors("odd")
    assert_same(weights, arrays)
    assert (weights.name, weights.metadata) == ("odd", metadata)
    assert bytes(weights["zero at the end"].memoryview()) == b""
    assert len(broker.load_safetensors(save(tmp_path / "none", {}), name="none")) == 0


def test_a_file_that_mlx_wrote_comes_back_as_mlx_arrays(broker, tmp_path):
    mx = extra("mlx.core")
    saved = {"w": mx.arange(6).reshape(2, 3).astype(mx.bfloat16), "s": mx.array(3)}
    mx.save_safetensors(str(tmp_path / "mlx.safetensors"), saved)
    weights = broker.load_safetensors(tmp_path, name="mlx")
    for name, expected in saved.items():
        array = weights[name].mlx(copy=not mx.metal.is_available())
        assert (array.dtype, array.tolist()) == (expected.dtype, expected.tolist())


def test_tensors_larger_than_one_read(broker, tmp_path):
    random = np.random.default_rng(1)
    arrays = {str(size): random.integers(256, size=size, dtype="uint8") for size in (17 * MIB + 1, 8 * MIB, 5)}
    assert_same(broker.load_safetensors(save(tmp_path / "large", arrays), name="large"), arrays)


def test_shards_linked_as_in_a_hugging_face_cache(broker, tmp_path):
    arrays = save_sharded(tmp_path / "blobs")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    for number, file in enumerate(list((tmp_path / "blobs").iterdir())):
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
        file.rename(file.with_name(str(number)))
    weights = broker.load_safetensors(snapshot, name="hf")
    assert_same(weights, arrays)
    assert [weights[f"layers.{number}.q"].region.name for number in (1, 2, 3)] == ["hf:0", "hf:1", "hf:2"]
    assert names(broker) == ["hf:0", "hf:1", "hf:2", "hf"]
    assert_same(broker.load_safetensors(snapshot / INDEX, name="by-index"), arrays)


def test_the_bytes_are_the_documented_ones_even_in_used_memory(small_broker, tmp_path):
    used = small_broker.create("4MiB")
    used.numpy()[:] = 255
    used.delete()
    header = {"größe": entry(4, 16, "BF16", [2, 3]), "__metadata__": {"format": "pt"}, "scale": entry(0, 4, "F32", [])}
    (tmp_path / "tiny").write_bytes(raw_file(header, b"1234abcdefghijkl"))
    small_broker.load_safetensors(tmp_path / "tiny", name="tiny")
    (documented,) = re.findall(
        r"```json\n(.*?)```", (REPOSITORY / "docs/model-layout.md").read_text("utf-8"), re.DOTALL
    )
    part, manifest = small_broker.regions()
    assert manifest.read() == documented.replace("\n", "").encode()
    assert part.read() == b"1234".ljust(PAGE, b"\0") + b"abcdefghijkl".ljust(PAGE, b"\0")
    assert (part.labels, manifest.labels) == ({"boltmem.part-of": "tiny"}, {})
    assert [(region.sealed, region.info["owner"]) for region in (part, manifest)] == [(True, None)] * 2


def test_the_manifest_orders_and_escapes_as_documented(broker, tmp_path):
    header = {"__metadata__": {"🙂": "", "\uffff": '\x1f\n"\\/\x7f'}, "b": entry(0, 0), "a": entry(0, 0)}
    (tmp_path / "file").write_bytes(raw_file(header))
    assert list(broker.load_safetensors(tmp_path / "file", name="m")) == ["a", "b"]
    assert '"metadata":{"\uffff":"\\u001f\\n\\"\\\\/\x7f","🙂":""}' in broker.open("m").read().decode()


def test_a_model_outlives_its_loader_which_needs_no_safetensors_package(alpha, broker, model):
    code = f"sys.modules['safetensors'] = None\nboltmem.connect().load_safetensors({str(model)!r}, name='m')"
    with worker(alpha, code) as loader:
        broker.tensors("m", timeout=120).close()
        assert loader.wait(120) == 0
    tensor = broker.tensors("m")["w"]
    assert tensor.numpy().tolist() == [[0, 1, 2], [3, 4, 5]]
    assert np.shares_memory(tensor.numpy(), broker.open("m:0").numpy())
    assert not tensor.numpy().flags.writeable
    assert run_worker(alpha, "print(boltmem.connect().tensors('m')['w'].numpy().sum())") == "15.0"


def test_a_view_stays_within_its_tensor(broker, model):
    tensor = broker.load_safetensors(model, name="m")["w"]
    assert tensor.numpy(offset=12).tolist() == [3, 4, 5]
    assert tensor.numpy(shape=(-1, 2)).shape == (3, 2)
    assert len(tensor.memoryview(offset=4)) == 20
    with pytest.raises(boltmem.OutOfRangeError, match="tensor 'w', which has 24"):
        tensor.numpy(shape=7)


def test_over_http_a_model_can_be_copied_but_not_loaded(broker, remote, model):
    with pytest.raises(boltmem.NotLocalError, match="HTTP only"):
        remote.load_safetensors(model, name="m")
    broker.load_safetensors(model, name="m")
    assert remote.tensors("m")["z"].numpy(copy=True).tolist() == [1, 1, 1]
    remote.unload("m")
    assert names(broker) == []


def test_a_name_is_loaded_once_until_it_is_unloaded(small, small_broker, model):
    with small_broker.load_safetensors(model, name="m") as weights:
        view = weights["z"].numpy()
        with pytest.raises(boltmem.NameTakenError, match=r"already loaded.*unload\('m'\)"):
            small_broker.load_safetensors(model, name="m")
        assert names(small_broker) == ["m:0", "m"]
    small_broker.unload("m")
    assert (names(small_broker), view.tolist()) == ([], [1, 1, 1])
    del view
    eventually(lambda: small.get("/node")["usedBytes"] == 0, "the memory to be free")
    with pytest.raises(boltmem.RegionNotFoundError):
        small_broker.unload("m")
    assert len(small_broker.load_safetensors(model, name="m")) == 2


def test_parts_without_a_manifest_are_explained_and_can_be_unloaded(broker, model):
    broker.load_safetensors(model, name="m")
    broker.delete("m")
    with pytest.raises(boltmem.NameTakenError, match="without a manifest"):
        broker.load_safetensors(model, name="m")
    broker.unload("m")
    assert names(broker) == []


def test_a_name_whose_push_has_just_failed_can_be_loaded(broker, peer, model):
    source = peer.create(8, name="m")
    peer.push(source, "alpha", follow=True).wait(60)
    source.delete()
    eventually(lambda: names(broker) == [], "the failed destination to go")
    assert len(broker.load_safetensors(model, name="m")) == 2


def test_another_kind_of_region_is_neither_opened_nor_unloaded(broker):
    broker.create(8, name="cache").seal()
    for call in (broker.tensors, broker.unload):
        with pytest.raises(boltmem.InvalidWeightsError, match="not the manifest"):
            call("cache")
    assert names(broker) == ["cache"]


@pytest.mark.parametrize(
    ("size", "model_name", "seal", "cause"),
    [
        (None, "m", True, "is missing"),
        (PAGE, "m", True, "has 16384 bytes, but the manifest says 32768"),
        (2 * PAGE, "other", True, "lacks the label"),
        (2 * PAGE, "m", False, "is not sealed"),
    ],
)
def test_a_part_must_fit_the_manifest(broker, model, size, model_name, seal, cause):
    broker.load_safetensors(model, name="m")
    document = broker.open("m").read()
    broker.delete("m:0")
    manifest = broker.create(len(document), name="m")
    manifest.write(document)
    manifest.seal()
    if size is not None:
        impostor = broker.create(size, name="m:0", labels={"boltmem.part-of": model_name})
        if seal:
            impostor.seal()
    with pytest.raises(boltmem.InvalidWeightsError, match=f"m:0 of m {cause}"):
        broker.tensors("m")


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (b'"version":1', b'"version":2', "version 2"),
        (b'"offset":16384', b'"offset":32768', "lie within"),
        (b'"offset":16384', b'"offset":16385', "multiple of 16384"),
        (b'"offset":16384', b'"offset":0', "within bytes 24 to"),
        (b'"length":24', b'"length":20', "takes 24"),
        (b'"name":"z"', b'"name":"w"', "same name"),
        (b'"size"', b'"bytes"', "'size' is missing"),
        (b"]}]}", b"", "not JSON"),
    ],
)
def test_a_bad_manifest_is_refused(broker, model, good, bad, cause):
    broker.load_safetensors(model, name="m")
    document = broker.open("m").read().replace(good, bad)
    broker.delete("m")
    manifest = broker.create(len(document), name="m")
    manifest.write(document)
    manifest.seal()
    with pytest.raises(boltmem.InvalidWeightsError, match=cause):
        broker.tensors("m")


def test_a_loader_that_is_killed_leaves_nothing(alpha, broker, tmp_path):
    save_sharded(tmp_path)
    code = f"""
        seal = boltmem.Region.seal
        def seal_and_stall(region):
            seal(region)
            if region.name == "m":
                print("stalled")
                sys.stdin.read()
        boltmem.Region.seal = seal_and_stall
        boltmem.connect().load_safetensors({str(tmp_path)!r}, name="m")
    """
    with worker(alpha, code) as loader:
        assert next_line(loader) == "stalled"
        made = {region.id for region in broker.regions()}
        assert len(made) == 4
        loader.kill()
    eventually(lambda: names(broker) == [], "the loader's regions to go")
    eventually(lambda: not made & {hold["region"] for hold in broker.holds()}, "its holds to end")
