"""A model that one version loads on today's broker is read, pushed and unloaded by the other."""

import pytest

import boltmem
from checkpoints import assert_same, save_sharded
from commands import JAVA, run
from support import delete_regions
from versions import HERE

# A loader may add regions and labels, but these regions' bytes are fixed.
REGIONS = ["m", "m:0", "m:1", "m:2"]
READ_MODEL = "for name, tensor in broker.tensors('m').items(): print(name, tensor.numpy().tobytes().hex())"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its folder and its arrays."""
    folder = tmp_path_factory.mktemp("model")
    (folder / "config.json").write_text('{"model_type": "llama"}')
    return folder, save_sharded(folder)


@pytest.fixture(scope="module")
def released_bytes(release, running_chain, model):
    """The regions as the release alone makes them."""
    server = running_chain["old-1"]
    load_with_python(release, server, model[0])
    content = read_regions(server)
    delete_regions(server)
    return content


def load_with_python(version, server, folder):
    version.python(server, f"broker.load_safetensors({str(folder)!r}, name='m')")


def load_with_command_line(version, server, folder):
    version.command_line(server, "load", folder, "--name", "m")


def read_regions(server):
    with boltmem.connect(server.url) as broker:
        return [broker.open(name, sealed=True).read() for name in REGIONS]


@pytest.mark.parametrize("load", [load_with_python, load_with_command_line])
@pytest.mark.parametrize("is_released", [True, False], ids=["the release loads", "today loads"])
def test_the_other_version_reads_a_model(release, today, chain, model, released_bytes, is_released, load):
    loader, reader = (release, today) if is_released else (today, release)
    (folder, arrays), server = model, chain["new-1"]
    load(loader, server, folder)
    assert read_regions(server) == released_bytes

    lines = sorted(f"{name} {array.tobytes().hex()}" for name, array in arrays.items())
    assert sorted(reader.python(server, READ_MODEL).splitlines()) == lines
    # A program that was written for the release may have no other library.
    (jna,) = release.root.glob("target/dependency/jna-*.jar")
    client = reader.built_java_client()
    printed = run(JAVA, "-XX:TieredStopAtLevel=1", "-cp", f"{client}:{jna}", HERE / "ReadModel.java", server.url)
    assert sorted(printed.splitlines()) == lines

    reader.python(server, "broker.unload('m')")
    assert server.get("/regions")["regions"] == []


@pytest.mark.parametrize("origin", ["old-1", "new-2"])
def test_the_released_command_line_pushes_and_unloads_todays_model(release, today, chain, model, origin):
    folder, arrays = model
    load_with_command_line(today, chain["new-1"], folder)
    # The origin gets it first, so that a released broker also has to pass on whatever today's loader has added.
    with boltmem.connect(chain["new-1"].url) as first:
        first.push_to_all("m", [origin]).wait(60)
    release.command_line(chain[origin], "push", "m", "--all")
    loaded = {region["name"] for region in chain["new-1"].get("/regions")["regions"]}
    for server in chain.values():
        with boltmem.connect(server.url) as broker, broker.tensors("m") as weights:
            assert_same(weights, arrays)
            assert {region.name for region in broker.regions()} == loaded
    release.command_line(chain[origin], "unload", "m")
    assert chain[origin].get("/regions")["regions"] == []


def test_the_released_client_never_gets_a_mix_of_two_models(release, chain, tmp_path):
    """Once by following a push's errors, and once by reading while the model is replaced."""
    save_sharded(tmp_path / "base")
    save_sharded(tmp_path / "tuned", seed=1)
    printed = release.python(
        chain["new-1"],
        f"""
import contextlib
sender, writer = boltmem.connect({chain["old-1"].url!r}), boltmem.connect(broker.url)
def load(where, folder):
    with contextlib.suppress(boltmem.RegionNotFoundError):
        where.unload("m")
    where.load_safetensors({str(tmp_path)!r} + folder, name="m").close()
def outcome(call):
    try:
        call()
    except boltmem.BoltmemError as error:
        print(error.code)

load(sender, "/base")
sender.push_to_all("m", "new-1").wait(60)
load(sender, "/tuned")
broker.delete("m:0")
outcome(lambda: sender.push_to_all("m", "new-1").wait(60))
outcome(lambda: broker.tensors("m"))

load(writer, "/base")
open_region = broker.open
broker.open = lambda ref, **options: (ref == "m:1" and load(writer, "/tuned")) or open_region(ref, **options)
outcome(lambda: broker.tensors("m"))
broker.open = open_region
print(len(broker.tensors("m")))
""",
    )
    assert printed.split() == ["name_taken", "region_not_found", "region_gone", "6"]


def test_today_fetches_replaces_and_removes_a_model_on_a_released_peer(release, today, chain, model, tmp_path):
    folder, arrays = model
    save_sharded(tmp_path, seed=1)
    load_with_python(release, chain["old-1"], tmp_path)
    load_with_command_line(today, chain["new-1"], folder)
    today.command_line(chain["new-1"], "push", "m", "old-1", "--replace")
    today.command_line(chain["new-1"], "rm", "m")
    with boltmem.connect(chain["new-2"].url) as broker, broker.load_model("m") as weights:
        assert_same(weights, arrays)
        assert list(weights.files) == ["config.json"]
    assert [each["node"] for each in chain["new-1"].get("/models")["unanswered"]] == ["old-1", "old-2"]
    today.command_line(chain["new-1"], "rm", "m", "--node", "old-1")
    assert chain["old-1"].get("/regions")["regions"] == []
