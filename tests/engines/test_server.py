"""boltmem-mlx-server, against mlx_lm.server, through the openai client."""

import re
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import openai
import pytest

import cache_models
import tiny_models
from boltmem.engines import mlx_lm
from brokers import BrokerProcess, free_port
from serving import OURS, REAL_MODEL, THEIRS, Server
from support import command_line, names

PROMPTS = ["Hello", "Count to ten.", "Grüß dich"]


def models_on(broker):
    return sorted(each["name"] for each in broker.models(node=broker.node()["node"]))


def test_a_real_model_answers_on_a_node_that_never_had_its_files(studios, folder_of):
    first, second = studios
    folder = folder_of("real")
    command_line(first, "load", REAL_MODEL)
    question = "What is the capital of France?"
    with Server(OURS, second, "--model", REAL_MODEL) as ours, Server(THEIRS, first, "--model", folder) as theirs:
        for stream in (False, True):
            with ThreadPoolExecutor() as pool:
                expected = pool.submit(theirs.chat, question, stream=stream)
                assert ours.chat(question, REAL_MODEL, stream=stream) == expected.result()
            assert "Paris" in expected.result()
        assert [model.id for model in ours.client.models.list()] == [REAL_MODEL]
        assert re.search(r"Fetching SmolLM2-135M-Instruct: 100%", ours.log())
        assert ours.log().count("its own copy of the weights") == (0 if mx.metal.is_available() else 1)


@pytest.fixture
def adapter(folder_of, tmp_path):
    return cache_models.save_adapter(tmp_path, folder_of("dense-4bit"))


@pytest.mark.parametrize("flag", ["--adapter-path", "--draft-model"])
def test_its_flags_batches_and_streams_give_the_same_text(studios, broker, folder_of, adapter, flag):
    model = broker.load_model(folder_of("dense-4bit")).name
    ours_value, their_value = adapter, adapter
    if flag == "--draft-model":
        ours_value, their_value = broker.load_model(folder_of("tied")).name, folder_of("tied")
    with (
        Server(OURS, studios[1], "--model", model, flag, ours_value) as ours,
        # With a draft model, mlx-lm's own cache makes an answer depend on the requests before it.
        Server(THEIRS, studios[0], "--model", folder_of(model), flag, their_value, "--prompt-cache-size", 0) as theirs,
        ThreadPoolExecutor(3) as pool,
    ):
        expected = [theirs.chat(prompt) for prompt in PROMPTS]
        ours.ready()
        assert list(pool.map(ours.chat, PROMPTS)) == expected
        assert [ours.chat(prompt, stream=True) for prompt in PROMPTS] == [theirs.chat(p, stream=True) for p in PROMPTS]
        if flag == "--adapter-path":
            assert [ours.chat(prompt, model) for prompt in PROMPTS] != expected


def test_a_model_that_only_a_request_asked_for_is_released(studios, broker, peer, folder_of, tmp_path):
    for kind in ("dense", "tied", "experts"):
        broker.load_model(folder_of(kind))
    broker.load_model(tiny_models.save(tmp_path / "tuned", "dense", seed=1))
    (tiny_models.save(tmp_path / "broken", "dense") / "config.json").write_text('{"model_type": "unknown"}')
    broker.load_model(tmp_path / "broken")
    with Server(OURS, studios[1], "--model", "dense") as server:
        answer = server.chat("Hello")
        assert {model.id for model in server.client.models.list()} == {"dense", "tied", "experts", "tuned", "broken"}
        server.chat("Hello", "experts")
        assert len(models_on(peer)) == 2
        with pytest.raises(openai.NotFoundError):
            server.chat("Hello", "broken")
        server.chat("Hello", "tied")
        assert models_on(peer) == ["dense", "tied"]

        # Another process has come to use it, so it stays.
        in_use = mlx_lm.load("tied", peer)
        before = server.chat("A prompt that the server's own cache will keep.", "tuned")
        assert server.chat("Hello") == answer
        assert models_on(peer) == ["dense", "tied"]
        del in_use

        broker.load_model(tiny_models.save(tmp_path / "tuned", "dense", seed=2), replace=True)
        reply = server.client.chat.completions.create(
            model="tuned",
            messages=[{"role": "user", "content": "A prompt that the server's own cache will keep."}],
            max_tokens=12,
        )
        assert (reply.usage.prompt_tokens_details.cached_tokens, reply.choices[0].message.content != before) == (
            0,
            True,
        )
        server.process.terminate()
        server.process.wait(60)
        assert models_on(peer) == ["dense", "tied"]


def test_a_broker_that_stops_does_not_stop_generation(folder_of):
    with (
        BrokerProcess("brief", {"boltmem.capacity": "64MB"}) as node,
        Server(OURS, node, "--model", folder_of("dense")) as server,
    ):
        answer = server.chat("Hello")
        node.process.kill()
        node.process.wait(60)
        assert server.chat("Hello") == answer
        with pytest.raises(openai.NotFoundError, match="404") as caught:
            server.chat("Hello", "another")
        assert "Cannot talk to the broker" in caught.value.body
        assert server.chat("Hello", stream=True) == answer
        assert [model.id for model in server.client.models.list()] == [str(folder_of("dense"))]


def final_output(server):
    assert server.process.wait(300) == 1
    assert "Traceback" not in server.log()
    return server.log().splitlines()[-1]


def test_a_start_that_cannot_work_ends_with_one_message(studios, broker, folder_of, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import mlx_lm.server\ndel mlx_lm.server.LRUPromptCache\n")
    with (
        Server(OURS, studios[0], "--model", "m", BOLTMEM_URL=f"http://127.0.0.1:{free_port()}") as no_broker,
        Server(OURS, studios[0], "--model", folder_of("dense"), PYTHONPATH=str(tmp_path)) as incompatible,
        Server(OURS, studios[0], "--model", "acme/absent") as absent,
    ):
        assert "Start one with `boltmem serve`" in final_output(no_broker)
        assert re.search(r'has no mlx_lm.server.LRUPromptCache.*pip install "mlx-lm>=', final_output(incompatible))
        assert "no node has a model of that name" in final_output(absent)
    assert names(broker) == []


def test_a_model_too_large_is_refused_before_its_download(tmp_path):
    with BrokerProcess("tight", {"boltmem.capacity": "64MB"}) as node:
        online = {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path)}
        with Server(OURS, node, "--model", REAL_MODEL, **online) as server:
            assert re.search(r"does not fit .* --boltmem.capacity=\d+[MG]B", final_output(server))
    assert list(tmp_path.rglob("*.safetensors")) == []


def test_two_servers_that_start_together_prepare_one_copy(studios, broker, peer, folder_of):
    broker.load_model(folder_of("experts"))
    with Server(OURS, studios[1], "--model", "experts") as one, Server(OURS, studios[1], "--model", "experts") as two:
        assert one.chat("Hello") == two.chat("Hello")
        (prepared,) = models_on(peer)
        holders = {hold["pid"] for hold in peer.holds() if hold["name"] == f"{prepared}:0"}
        assert holders == {one.process.pid, two.process.pid}
