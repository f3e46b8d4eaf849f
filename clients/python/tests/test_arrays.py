"""Arrays as engines have them keep their values, and views keep their sharing."""

import numpy as np
import pytest

import boltmem
from support import MIB, extra, linux_only, names, run_worker

VALUES = [[0, 2], [4, 6], [8, 10]]


def sliced(library, dtype):
    """Every second element, so that it is not contiguous."""
    if library == "torch":
        torch = extra("torch")
        return torch.arange(12.0, requires_grad=True).to(getattr(torch, dtype)).reshape(3, 4)[:, ::2]
    if library == "mlx":
        mx = extra("mlx.core")
        return mx.arange(12).astype(getattr(mx, dtype)).reshape(3, 4)[:, ::2]
    return np.array(VALUES, np.dtype(dtype).newbyteorder(">"))


ARRAYS = [
    *(("torch", dtype) for dtype in ("float32", "bfloat16", "float8_e4m3fn", "int64")),
    *(("mlx", dtype) for dtype in ("bfloat16", "float16", "uint32")),
    *(("big-endian", dtype) for dtype in ("float32", "int16", "complex64")),
]


@pytest.mark.parametrize(("library", "dtype"), ARRAYS)
def test_an_array_keeps_its_values(broker, library, dtype):
    extra("ml_dtypes")
    array = sliced(library, dtype)
    for data in (array, [array[:1], array[1:]]):
        region = broker.create(shape=(3, 2), dtype=dtype)
        region.write(data)
        assert region.numpy().tolist() == VALUES
    broker.put_tensors("m", {"w": array})
    tensor = broker.tensors("m")["w"]
    assert (tensor.dtype, tensor.numpy().tolist()) == (dtype, VALUES)


def test_lazy_signs_and_odd_strides_are_resolved(broker):
    torch, mx = extra("torch"), extra("mlx.core")
    arrays = {
        "conjugate": torch.tensor([1 + 2j]).conj(),
        "negated": torch.tensor([1 + 2j]).conj().imag,
        "broadcast": torch.ones(1, dtype=torch.bfloat16).expand(2),
        "reversed": mx.arange(3).astype(mx.bfloat16)[::-1],
        "transposed": mx.arange(4).astype(mx.bfloat16).reshape(2, 2).T,
        "fortran": np.asfortranarray([[1, 2], [3, 4]]),
        "scalar": np.float32(2.5),
        "empty": torch.zeros(0, 3),
    }
    extra("ml_dtypes")
    weights = broker.put_tensors("m", arrays, {"step": "7"})
    assert {name: tensor.numpy().tolist() for name, tensor in weights.items()} == {
        name: array.tolist() for name, array in arrays.items()
    }
    assert weights.metadata == {"step": "7"}


def test_byte_order_is_kept_for_bytes_and_converted_for_values(broker):
    plain, typed = broker.create(4), broker.create(shape=1, dtype="float32")
    for region in (plain, typed):
        region.write(np.ones(1, ">f4"))
        region.read_into(back := np.zeros(1, ">f4"))
        assert back.tolist() == [1]
    assert (plain.read(), typed.read()) == (b"\x3f\x80\0\0", b"\0\0\x80\x3f")


def test_values_of_another_type_are_refused(broker):
    region = broker.create(shape=2, dtype="bfloat16")
    with pytest.raises(boltmem.InvalidRequestError, match=r"of float16, but .* of bfloat16"):
        region.write(np.ones(2, "float16"))
    with pytest.raises(boltmem.InvalidRequestError, match="sparse"):
        region.write(extra("torch").ones(2).to_sparse())
    assert region.read() == bytes(4)


@pytest.mark.parametrize(
    ("arrays", "metadata", "cause"),
    [
        ([np.ones(1)], None, "must map names to arrays"),
        ({"w": [1.0]}, None, "'w' is a list"),
        ({"w": np.ones(1, "complex128")}, None, "safetensors lacks"),
        ({"w": np.array(["text"])}, None, "Unknown dtype"),
        ({"w": np.ones(1)}, {"step": 7}, "text to text"),
    ],
)
def test_what_cannot_be_put_is_refused(broker, arrays, metadata, cause):
    with pytest.raises(boltmem.InvalidRequestError, match=cause):
        broker.put_tensors("m", arrays, metadata)
    assert names(broker) == []


def test_put_tensors_makes_a_model_like_any_other(broker, peer):
    arrays = {name: np.full(40 * MIB, number, "uint8") for number, name in enumerate("ba")}
    fingerprint = broker.put_tensors("m", arrays).fingerprint
    with pytest.raises(boltmem.NameTakenError):
        broker.put_tensors("m", arrays)
    assert names(broker) == ["m:0", "m:1", "m"]
    assert peer.load_model("m")["a"].numpy().min() == 1
    assert peer.put_tensors("n", dict(reversed(arrays.items()))).fingerprint == fingerprint


SENDING = """
import torch, torch.multiprocessing as mp

def child(queue, answers):
    tensor = queue.get(timeout=120)
    answers.put(tensor.tolist())
    tensor += 10

if __name__ == "__main__":
    region = boltmem.connect().create(shape=4, dtype="float32")
    region.numpy()[:] = range(4)
    {prepare}
    context = mp.get_context({method!r})
    queue, answers = context.Queue(), context.Queue()
    process = context.Process(target=child, args=(queue, answers))
    process.start()
    queue.put(view[1:3])
    received = answers.get(timeout=120)
    process.join(120)
    view[0] = 5
    print(received, view.tolist(), region.numpy().tolist())
"""


def send(alpha, tmp_path, prepare, method="fork"):
    extra("torch")
    script = tmp_path / "send.py"
    script.write_text("import boltmem\n" + SENDING.format(prepare=prepare, method=method))
    return run_worker(alpha, f"os.execv(sys.executable, [sys.executable, {str(script)!r}])")


@pytest.mark.parametrize(
    ("prepare", "method"),
    [
        ("view = region.torch()", "spawn"),
        ("view = region.torch().share_memory_()", "fork"),
        ("view = torch.from_dlpack(region)", "fork"),
    ],
)
def test_a_view_on_a_queue_stays_a_view_at_both_ends(alpha, broker, tmp_path, prepare, method):
    assert send(alpha, tmp_path, prepare, method) == "[1.0, 2.0] " + " ".join(["[5.0, 11.0, 12.0, 3.0]"] * 2)


@linux_only
def test_a_sealed_regions_tensor_that_was_changed_arrives_changed(alpha, broker, tmp_path):
    printed = send(alpha, tmp_path, "view = region.seal().torch(); view[1] = 7")
    assert printed == "[7.0, 2.0] [5.0, 17.0, 12.0, 3.0] [0.0, 1.0, 2.0, 3.0]"
