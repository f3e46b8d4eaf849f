"""Two boltmem-mlx-servers on two brokers share prompts, and answer as a cold mlx_lm.server does."""

import base64
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from PIL import Image

import cache_models
from cache_models import CHUNK, IMAGE_TOKENS, text
from serving import OURS, Server, clear_cache
from support import delete_regions

KINDS = ["plain", "sliding", "recurrent", "hybrid"]
WAYS = {"batched": {}, "seeded": {"seed": 1}}


@pytest.fixture(scope="module")
def servers(_studios):
    """A request names its model, so these serve every test."""
    path = os.pathsep.join([str(Path(__file__).with_name("with_images")), *sys.path])
    with Server(OURS, _studios[0], PYTHONPATH=path) as a, Server(OURS, _studios[1], PYTHONPATH=path) as b:
        yield a, b
    for studio in _studios:
        delete_regions(studio)
        clear_cache(studio)


@pytest.fixture
def saved_on_b(_studios):
    return lambda: _studios[1].get("/cache")["tokensSaved"]


def chat(*turns):
    """The template makes "ROLE: CONTENT\\n" of each turn, and ends with "assistant:"."""
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_peer_resumes_within_the_system_prompt_and_each_turn(servers, saved_on_b, cold, folder_of, kind, way):
    a, b = servers
    system, user, tool = ("system", text(CHUNK + 20)), ("user", text(CHUNK)), ("tool", text(CHUNK))
    whole = chat(system, user, ("assistant", "call"), tool)
    options = {"model": folder_of(kind), "cache_salt": way, **WAYS[way]}  # All chats open alike.
    assert a.ask(whole, **options) == cold.ask(whole, **options).resumed_at(0)
    saved = saved_on_b()
    # Each is longer than any before it, so B's own cache has less.
    for chunks, prompt in enumerate((chat(system, ("user", "Why?")), chat(system, user, ("user", "And?")), whole), 1):
        assert b.ask(prompt, **options) == cold.ask(prompt, **options).resumed_at(chunks * CHUNK)
        # What B had in its own cache was not saved by the cluster's.
        saved, before = saved_on_b(), saved
        assert 0 < saved - before <= chunks * CHUNK


@pytest.mark.parametrize("kind", KINDS)
def test_requests_in_one_batch_store_and_resume_their_own_states(servers, cold, folder_of, kind):
    a, b = servers
    prompts = [text(length) for length in (CHUNK + 1, CHUNK + 40, 2 * CHUNK + 5, 30)]
    expected = [cold.ask(prompt, folder_of(kind)) for prompt in prompts]
    for server in servers:
        server.ask("Load it.", folder_of(kind))

    def all_at_once(server):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda prompt: server.ask(prompt, folder_of(kind), cache_salt=prompt[:9]), prompts))

    assert all_at_once(a) == [answer.resumed_at(0) for answer in expected]
    assert all_at_once(b) == [answer.resumed_at(n * CHUNK) for answer, n in zip(expected, (1, 1, 2, 0), strict=True)]


@pytest.mark.parametrize("way", WAYS)
def test_a_chunk_that_a_reply_completes_is_resumed(servers, cold, folder_of, way):
    a, b = servers
    # The bias makes the reply a text that gives the same tokens again.
    options = {"model": folder_of("hybrid"), "logit_bias": {"64": 100}, **WAYS[way]}
    prompt = text(CHUNK - 3)
    assert a.ask(prompt, **options).tokens == [64] * 6
    a.ask(text(CHUNK + 1), **options)  # Its writes come after the first one's.
    longer, options = prompt + "aaaa", options | {"logit_bias": None}
    assert b.ask(longer, **options) == cold.ask(longer, **options).resumed_at(CHUNK)


@pytest.mark.parametrize("kind", ["plain", "wide-window"])
def test_a_draft_models_state_is_resumed_too(servers, cold, folder_of, tmp_path, kind):
    a, b = servers
    draft = cache_models.save(tmp_path / f"draft-of-{kind}", "plain", seed=1)
    options, prompt = {"model": folder_of(kind), "draft_model": str(draft)}, text(CHUNK + 20)
    expected = cold.ask(prompt, **options)
    assert a.ask(prompt, **options) == expected.resumed_at(0)
    assert b.ask(prompt, **options) == expected.resumed_at(CHUNK)
    assert b.ask(prompt, **options) == expected.resumed_at(len(prompt) - 1)
    assert b.ask(prompt, folder_of(kind)).cached == 0


@pytest.mark.parametrize("way", WAYS)
def test_a_salt_separates_tenants_in_both_caches(servers, folder_of, way):
    a, b = servers
    prompt = text(CHUNK + 20)

    def cached(server, salt):
        return server.ask(prompt, folder_of("plain"), cache_salt=salt, **WAYS[way]).cached

    own = len(prompt) - 1
    assert [cached(a, salt) for salt in ("one", "two", None, "one", "")] == [0, 0, 0, own, own]
    assert [cached(b, salt) for salt in ("three", "two", "two")] == [0, CHUNK, own]
    with pytest.raises(openai.BadRequestError) as caught:
        cached(a, 1)
    assert caught.value.body == "cache_salt must be a string, not int."


def test_the_servers_own_cache_comes_first(servers, folder_of):
    prompt = text(CHUNK + 20)
    servers[0].ask(prompt, folder_of("plain"))
    before = servers[0].broker.get("/cache")["lookups"]
    assert servers[0].ask(prompt + "?", folder_of("plain")).cached >= len(prompt)
    assert servers[0].broker.get("/cache")["lookups"] == before


@pytest.mark.parametrize(("kind", "cached"), [("plain", 24), ("recurrent", 19)])
def test_a_prompt_that_the_server_holds_whole_leaves_a_token_to_compute(servers, cold, folder_of, kind, cached):
    prompt = text(20)
    assert servers[0].ask(prompt, folder_of(kind), logit_bias={"64": 100}).tokens == [64] * 6
    whole = prompt + "a" * 6
    assert servers[0].ask(whole, folder_of(kind)) == cold.ask(whole, folder_of(kind)).resumed_at(cached)


def test_a_window_that_has_slid_is_not_resumed_from_the_servers_own_cache(servers, cold, folder_of):
    """mlx-lm cuts such a state back as far as it can, and then takes it for the shorter prompt's."""
    prompt = text(2 * CHUNK + 20)
    servers[0].ask(prompt, folder_of("chunked"))
    for shorter in (prompt[:450] + "?", prompt[:200] + "?"):
        assert servers[0].ask(shorter, folder_of("chunked")) == cold.ask(shorter, folder_of("chunked")).resumed_at(0)


def test_an_adapter_that_was_trained_further_is_a_miss_in_both_caches(servers, folder_of, tmp_path):
    a, b = servers
    prompt, model = text(CHUNK + 20), folder_of("plain")
    for _ in range(2):
        adapter = str(cache_models.save_adapter(tmp_path, model))
        assert [server.ask(prompt, model, adapters=adapter).cached for server in (a, b)] == [0, CHUNK]
        for server in servers:
            server.ask("Unload it.", model)


def test_an_image_is_never_taken_for_another_or_for_its_placeholders(servers, folder_of):
    a, b = servers
    model, caption = folder_of("vision"), text(CHUNK + 20)

    def with_image(colour):
        file = io.BytesIO()
        Image.new("RGB", (28, 28), colour).save(file, "PNG")
        image = {"url": f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"}
        return chat(("user", [{"type": "image_url", "image_url": image}, {"type": "text", "text": caption}]))

    # All three have the same tokens.
    red, blue, typed = with_image("red"), with_image("blue"), chat(("user", "".join(IMAGE_TOKENS) + caption))
    expected = [a.ask(prompt, model) for prompt in (red, blue, typed)]
    assert len({tuple(answer.logprobs) for answer in expected}) == 3
    # The process's own cache may have the token before the image.
    assert [answer.cached for answer in expected] == [0, 1, 1]
    for prompt, answer, cached in zip((red, blue, typed), expected, (0, 1, CHUNK), strict=True):
        assert b.ask(prompt, model) == answer.resumed_at(cached)


def test_a_server_with_a_quantized_cache_has_entries_of_its_own(servers, folder_of):
    prompt = text(CHUNK + 20)
    servers[0].ask(prompt, folder_of("plain"))
    # A step of prefill attends to itself at full precision, so equal answers need equal steps.
    flags = ["--kv-bits", 4, "--quantized-kv-start", 0, "--prefill-step-size", CHUNK, "--prompt-cache-size", 0]
    with Server(OURS, servers[0].broker, "--model", folder_of("plain"), *flags) as quantizing:
        first = quantizing.ask(prompt)
        assert first.cached == 0
        assert quantizing.ask(prompt) == first.resumed_at(CHUNK)


def test_a_real_model_is_resumed_on_a_peer(servers, cold, folder_of):
    a, b = servers
    facts = " ".join(f"Room {number} is empty." for number in range(10, 43))
    prompt = chat(("system", f"The key is under the red stone. {facts}"), ("user", "Where is the key?"))
    with ThreadPoolExecutor() as pool:
        expected, first = pool.map(lambda server: server.ask(prompt, folder_of("real"), tokens=4), (cold, a))
    assert first == expected.resumed_at(0)
    assert b.ask(prompt, folder_of("real"), tokens=4) == expected.resumed_at(CHUNK)
