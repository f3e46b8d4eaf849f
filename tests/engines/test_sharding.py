"""Two ranks on MLX's ring backend, each with a broker that has room for only 0.7 of the model."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

import boltmem
import tiny_models
from brokers import BrokerProcess, eventually, peer_of
from serving import OURS, THEIRS, Server, environment, ring
from support import delete_regions

_LARGE = {"hidden_size": 256, "num_hidden_layers": 4, "head_dim": 64}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """They are of about one size."""
    root = tmp_path_factory.mktemp("sharded")
    return {
        "dense": tiny_models.save(root / "dense", "dense", intermediate_size=4096, **_LARGE),
        "experts": tiny_models.save(root / "experts", "experts", num_experts=8, **_LARGE),
    }


@pytest.fixture(scope="module")
def cluster(folders):
    """A node with room for the model, and the ranks' nodes."""
    tight = {"boltmem.capacity": int(0.7 * min(map(tiny_models.weight_bytes, folders.values())))}
    with (
        BrokerProcess("store", {"boltmem.capacity": "128MB"}) as store,
        peer_of(store, "rank-0", tight) as first,
        peer_of(store, "rank-1", tight) as second,
    ):
        yield store, [first, second]


@pytest.fixture
def nodes(cluster):
    store, ranks = cluster
    yield ranks
    for server in (store, *ranks):
        delete_regions(server)
        eventually(lambda server=server: server.get("/node")["usedBytes"] == 0, "the memory to be free")


@pytest.mark.parametrize(
    ("kind", "way", "where"),
    [("dense", "tensor", "disk"), ("experts", "tensor", "peer"), ("experts", "pipeline", "peer")],
)
def test_each_ranks_logits_are_the_engines_own(cluster, nodes, folders, tmp_path, kind, way, where):
    if where == "peer":
        with boltmem.connect(cluster[0].url) as store:
            store.load_model(folders[kind])
    command = [sys.executable, Path(__file__).with_name("rank.py"), kind if where == "peer" else folders[kind]]
    with contextlib.ExitStack() as stack:
        ranks = []
        for node, variables in zip(nodes, ring(tmp_path), strict=True):
            process = subprocess.Popen(
                [*command, folders[kind], way], env=environment(node, **variables), stdout=subprocess.PIPE, text=True
            )
            stack.callback(process.kill)
            ranks.append(process)
        assert [process.communicate(timeout=300)[0].split() for process in ranks] == [["True", "True"]] * 2
    for rank, node in enumerate(nodes):
        (copy,) = node.get(f"/models?node={node.node}")["models"]
        assert (copy["preparedFrom"], copy["preparedFor"].endswith(f"{way} rank {rank} of 2")) == (kind, True)


def test_the_server_answers_as_mlx_lms_does(nodes, folders, tmp_path):
    answers = []
    for program in (THEIRS, OURS):
        with contextlib.ExitStack() as stack:
            servers = [
                stack.enter_context(Server(program, node, "--model", folders["dense"], **variables))
                for node, variables in zip(nodes, ring(tmp_path), strict=True)
            ]
            answers.append(servers[0].chat("Hello"))
    assert answers[0] == answers[1] != ""
    assert [node.get("/node")["usedBytes"] > 0 for node in nodes] == [True, True]
