"""Folders as people have them give the same model, or the same refusal, from Python and from the command line."""

import io
import json
import os
import re
import tarfile
import warnings

import pytest

import boltmem
from checkpoints import save_letters, values
from support import command_line, delete_regions, extra, names

ONE = {"model.safetensors": "abc"}
THREE = {f"model-0000{n}-of-00003.safetensors": letter for n, letter in enumerate("abc", 1)}
TWO = {"model-00001-of-00002.safetensors": "ab", "model-00002-of-00002.safetensors": "c"}
APPLE_DOUBLE = bytes.fromhex("0005160700020000").ljust(4096, b"\0")
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"

# The files, the index, and what the loader must say.
GOOD = {
    "no index": (TWO, None, ""),
    "stale index, one file": (ONE, THREE, "Ignored .*index.json"),
    "stale index, two shards": (TWO, THREE, "Ignored .*index.json"),
    "shards from 0": ({f"model-0000{n}-of-00002.safetensors": x for n, x in enumerate("abc")}, None, ""),
    "a longer total": ({name.replace("of-", "of-0"): x for name, x in TWO.items()}, None, ""),
    "no padding": ({name.replace("0000", ""): x for name, x in TWO.items()}, None, ""),
    "the suffix twice": ({name.replace("model", "model.safetensors"): x for name, x in TWO.items()}, None, ""),
    "a variant alone": ({name.replace("model", "model.fp16"): x for name, x in TWO.items()}, None, ""),
    "a variant beside": (ONE | {"model.fp16.safetensors": "xyz"}, None, "Left out model.fp16.safetensors"),
    "an adapter beside": (TWO | {"adapters.safetensors": "x"}, None, "Left out adapters.safetensors"),
    "consolidated beside": (THREE | {"consolidated.safetensors": "xyz"}, THREE, ""),
    "an earlier save beside": (THREE | {"model.safetensors": "xyz"}, THREE, "Left out model.safetensors"),
}
BAD = {
    "interrupted": ({"model-00001-of-00003.safetensors": "a"}, None, "lacks model-00002-of-00003.* model-00003-of"),
    "interrupted from 0": ({"model-00000-of-00001.safetensors": "a"}, None, "lacks model-00001-of-00001"),
    "interrupted, with index": ({"model-00002-of-00003.safetensors": "b"}, THREE, "model-00001-of.*model-00003-of"),
    "interrupted, stale index": ({"model-00002-of-00002.safetensors": "c"}, THREE, "lacks model-00001-of-00002"),
    "only another file yet": ({"consolidated.safetensors": "xyz"}, THREE, "model-00001-of-00003.* is missing"),
    "two saves": (TWO | THREE, None, r"5 \.safetensors files \(model-00001-of-00002"),
    "one tensor twice": (TWO | {"model-00002-of-00002.safetensors": "bc"}, None, "'b' is in both"),
    "another format": ({"pytorch_model.bin": "a"}, None, "has pytorch_model.bin, but no safetensors"),
}


def described(broker):
    return {region.name: (region.checksum(), region.labels) for region in broker.regions()}


def load_with_both(alpha, broker, source, notice=""):
    """Checks that they make the same regions and say the same."""
    said = command_line(alpha, "load", source).stderr
    from_java = described(broker)
    delete_regions(alpha)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        weights = broker.load_model(source)
    assert described(broker) == from_java
    for text in (said, "".join(str(each.message) for each in caught)):
        assert bool(text) == bool(notice)
        assert re.search(notice, text)
    return weights


@pytest.mark.parametrize("case", GOOD)
def test_a_whole_model_is_found(alpha, broker, tmp_path, case):
    files, index, notice = GOOD[case]
    folder = save_letters(tmp_path / "m", files, index)
    for name in os.listdir(folder):  # As macOS leaves them on exFAT and SMB.
        (folder / f"._{name}").write_bytes(APPLE_DOUBLE)
    weights = load_with_both(alpha, broker, folder, notice)
    chosen = [name for name, letters in files.items() if set(letters) <= set("abc")]
    expected = {k: v.item() for name in chosen for k, v in extra("safetensors.numpy").load_file(folder / name).items()}
    assert values(weights) == expected == {"a": 1, "b": 1, "c": 1}


@pytest.mark.parametrize("case", BAD)
def test_less_or_more_than_one_model_is_refused(alpha, broker, tmp_path, case):
    files, index, cause = BAD[case]
    folder = save_letters(tmp_path / "m", files, index)
    for load in (broker.load_model, lambda path: broker.load_safetensors(path, name="m")):
        with pytest.raises(boltmem.InvalidWeightsError, match=cause) as caught:
            load(folder)
    assert command_line(alpha, "load", folder, expect=1).stderr == f"boltmem: {caught.value}\n"
    assert names(broker) == []


def test_the_small_files_travel_and_nothing_else(alpha, broker, tmp_path):
    folder = save_letters(tmp_path / "m", THREE, THREE)
    carried = {
        "config.json": b'\xef\xbb\xbf{"a": 1}\r\n',
        "tokenizer.model": bytes(range(256)) * 2,
        "tokenizer.model.v3": b"",
        "größe 🙂.txt": b"x",
        "\uff5e.jinja": b"y" * 9000,
        "additional_chat_templates/tools.jinja": b"{{ tools }}",
    }
    others = ["modeling.py", "README.md", ".DS_Store", "._config.json", "training_args.bin", "onnx/config.json"]
    for name, content in (carried | dict.fromkeys(others, b"no")).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    weights = load_with_both(alpha, broker, folder)
    assert weights.files == broker.tensors("m").files == carried
    assert command_line(alpha, "models", "m", "--fingerprint").stdout.strip() == weights.fingerprint


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(LFS_POINTER), "Git LFS pointer"),
        (lambda path: path.symlink_to("blob"), "No such file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: (path.touch(), os.truncate(path, (64 << 20) + 1)), "has over 67108864 bytes"),
    ],
)
def test_a_small_file_that_cannot_travel_is_named(alpha, broker, tmp_path, make, cause):
    folder = save_letters(tmp_path / "m", ONE)
    make(folder / "tokenizer.json")
    assert load_with_both(alpha, broker, folder, f"Left out .*tokenizer.json.*{cause}").files == {}


def test_too_many_small_files_are_refused(alpha, broker, tmp_path):
    folder = save_letters(tmp_path / "m", ONE)
    for number in range(1001):
        (folder / f"{number}.json").touch()
    with pytest.raises(boltmem.InvalidWeightsError, match="1001 small files") as caught:
        broker.load_model(folder)
    assert command_line(alpha, "load", folder, expect=1).stderr == f"boltmem: {caught.value}\n"


def test_a_lone_file_takes_other_files_only_from_a_models_folder(alpha, broker, tmp_path):
    folder = save_letters(tmp_path / "downloads", {"lora.safetensors": "a", **TWO})
    (folder / "credentials.json").write_text("{}")
    assert load_with_both(alpha, broker, folder / "lora.safetensors").files == {}
    delete_regions(alpha)
    (folder / "config.json").write_text("{}")
    shard = load_with_both(alpha, broker, folder / min(TWO), "one shard of several")
    assert (list(shard), "config.json" in shard.files) == (["a", "b"], True)


@pytest.mark.parametrize(
    ("first", "second", "name", "qualified"),
    [
        (*(f"hub/models--{owner}--tiny/snapshots/{'c' * 40}" for owner in ("acme", "bolt")), "tiny", "bolt--tiny"),
        ("甲-7B", "乙-7B", "7B", "7B-"),
        ("run-1/final", "run-2/final", "final", "final-"),
    ],
)
def test_a_default_name_is_qualified_only_if_another_model_has_it(
    alpha, broker, tmp_path, first, second, name, qualified
):
    first, second = save_letters(tmp_path / first, ONE, value=1), save_letters(tmp_path / second, ONE, value=2)
    assert broker.load_model(first).name == name
    other = json.loads(command_line(alpha, "load", second, "--json").stdout)["name"]
    assert other.startswith(qualified)
    broker.unload(other)
    assert broker.load_model(second).name == other
    assert (values(broker.tensors(name))["a"], values(broker.tensors(other))["a"]) == (1, 2)
    broker.unload(name)
    assert broker.load_model(second).name == other
    assert f"Loaded {other}:" in command_line(alpha, "load", second).stdout


def test_a_name_that_collides_with_a_part_is_refused_with_that_reason(alpha, broker, tmp_path):
    folder = save_letters(tmp_path / "m", TWO)
    for loaded, refused, cause in [
        ("llama3", "llama3:1", "that of a part of the model llama3"),
        ("llama3:1", "llama3", "must be named llama3:1"),
    ]:
        broker.load_model(folder, loaded)
        before = described(broker)
        with pytest.raises(boltmem.NameTakenError, match=cause):
            broker.load_model(folder, refused, replace=True)
        assert cause in command_line(alpha, "load", folder, "--name", refused, "--replace", expect=5).stderr
        assert described(broker) == before
        broker.unload(loaded)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../config.json", tarfile.REGTYPE),
        ("/etc/a.json", tarfile.REGTYPE),
        ("run.py", tarfile.REGTYPE),
        ("config.json", tarfile.SYMTYPE),
    ],
)
def test_a_peers_tar_cannot_name_code_or_other_folders(broker, tmp_path, name, kind):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo(name)
        member.type = kind
        tar.addfile(member)
    broker.load_model(save_letters(tmp_path / "m", ONE))
    document = broker.open("m").read()
    broker.delete("m")
    for region, content, labels in [
        ("m:files", packed.getvalue(), {"boltmem.part-of": "m"}),
        ("m", document, {"boltmem.files": "true"}),
    ]:
        broker.create(len(content), name=region, labels=labels).write(content)
        broker.get(region).seal()
    with pytest.raises(boltmem.InvalidWeightsError, match="may not carry"):
        _ = broker.tensors("m").files
