"""Two peers serve the suite. A model is on the first's disk, and the second has only what it fetches."""

import functools
import os
import re

import pytest
from huggingface_hub import hf_hub_download, list_repo_files

import boltmem
import cache_models
import tiny_models
from brokers import BrokerProcess, peer_of
from serving import REAL_MODEL, THEIRS, Server, clear_cache
from support import delete_regions

_SETTINGS = {"boltmem.capacity": "2GB", "boltmem.rdma.enabled": "false"}
# On Linux, MLX would build kernels with the system's g++.
os.environ["MLX_DISABLE_COMPILE"] = "1"


@pytest.fixture(scope="session")
def _studios():
    with BrokerProcess("studio-1", _SETTINGS) as first, peer_of(first, "studio-2", _SETTINGS) as second:
        yield first, second


@pytest.fixture
def studios(_studios):
    yield _studios
    for server in _studios:
        delete_regions(server)
        clear_cache(server)


@pytest.fixture(scope="session")
def cold(_studios):
    """mlx_lm.server with no cache at all. A request names the model's folder."""
    with Server(THEIRS, _studios[0], "--prompt-cache-size", 0) as server:
        yield server


@pytest.fixture
def broker(studios):
    with boltmem.connect(studios[0].url) as connection:
        yield connection


@pytest.fixture
def peer(studios):
    with boltmem.connect(studios[1].url) as connection:
        yield connection


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """Gives the folder of a kind of model, such as "experts" or "dense-4bit". "real" is from the hub."""
    root = tmp_path_factory.mktemp("models")

    @functools.cache
    def folder(name):
        kind, _, bits = name.removesuffix("bit").partition("-")
        if name in cache_models.CONFIGS:
            return cache_models.save(root / name, name)
        if name in ("llama", "qwen2", "qwen3"):
            return tiny_models.save_float32(root / name, name)
        if kind == "real":
            names = [
                name for name in list_repo_files(REAL_MODEL) if re.fullmatch(r"[^/]+\.(json|txt|safetensors)", name)
            ]
            (snapshot,) = {os.path.dirname(hf_hub_download(REAL_MODEL, name)) for name in names}
            return snapshot
        if not bits:
            return tiny_models.save(root / name, kind)
        from mlx_lm import convert

        convert(str(folder(kind)), str(root / name), quantize=True, q_bits=int(bits), q_group_size=32)
        return root / name

    return folder
