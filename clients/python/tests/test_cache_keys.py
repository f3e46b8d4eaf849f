"""The keys of the prefix cache. The fixed values were computed from the documented format with printf and sha256sum."""

import numpy as np
import pytest

import boltmem
from support import extra


def test_keys_are_those_of_the_documented_format(broker):
    cache = broker.prefix_cache({"é": "ü", "weights": "sha256:ab", "Z": ""}, chunk_tokens=2)
    assert cache.identity == "a3bf95ca2b18d8a70aafff73e5b54378333dac75f76f845cc075bfeda21f5d26"
    assert [key.hex() for key in cache.keys([1, 258, 2**32 - 1, 0, 7], salt=b"team")] == [
        "a558a5089f7d5e7aa8dc4d0118d36548c316ba6cedfd19aaaa54ae0c2cc43799",
        "77eb0b2362c2eca4168ad686eb11ac5012120666fc92c94d3b9cc3be32f7cc59",
    ]


def test_a_value_that_is_not_text_counts_as_compact_sorted_json(broker):
    cache = broker.prefix_cache({"rope": {"b": True, "a": [1, 2.5, None]}}, chunk_tokens=2)
    assert cache.identity == "156e3c10d09993345cbf1bb8474e5f1c7a24ca6e35649e3acab7d9b60ec9102a"


def test_identities_that_look_alike_differ(broker):
    identities = [{}, {"": ""}, {"a": "bc"}, {"ab": "c"}, {"a": "1"}, {"a": 1}, {"a": 1.0}, {"a": True}, {"a": [1]}]
    caches = [broker.prefix_cache(identity, chunk_tokens) for identity in identities for chunk_tokens in (2, 4)]
    assert len({cache.keys(range(4))[0] for cache in caches}) == len(caches)


def test_a_key_covers_the_salt_and_every_token_up_to_its_end(broker):
    cache = broker.prefix_cache({}, chunk_tokens=2)
    keys = cache.keys([1, 2, 3, 4, 5, 6])
    assert [key in keys for key in cache.keys([1, 2, 0, 4, 5, 6])] == [True, False, False]
    assert not set(keys) & set(cache.keys([1, 2, 3, 4, 5, 6], salt=b"\0"))
    assert cache.keys([1, 2, 3]) == keys[:1]
    assert cache.keys([1]) == cache.keys([]) == []


@pytest.mark.parametrize("dtype", ["uint8", "int32", ">u4", "int64", "uint64"])
def test_an_array_has_the_keys_of_its_values(broker, dtype):
    cache = broker.prefix_cache({}, chunk_tokens=2)
    assert cache.keys(np.arange(8, dtype=dtype)[::2]) == cache.keys([0, 2, 4, 6])


@pytest.mark.parametrize("library", ["torch", "mlx.core"])
def test_tokens_may_come_from_an_engine(broker, library):
    cache = broker.prefix_cache({}, chunk_tokens=2)
    assert cache.keys(extra(library).arange(4)) == cache.keys([0, 1, 2, 3])


@pytest.mark.parametrize("tokens", [[-1], [2**32], [2**70], [1.5], [True], [[1, 2]], [[1], [2, 3]], "ab", None, 3])
def test_bad_tokens_are_refused(broker, tokens):
    with pytest.raises(boltmem.InvalidRequestError, match="tokens must be"):
        broker.prefix_cache({}).keys(tokens)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["llama"], "must be a mapping"),
        ([{1: "a"}], "keys are strings"),
        ([{"weights": b"ab"}], "'weights' must be text or a JSON value"),
        ([{"weights": "\ud800"}], "'weights' must be text"),
        ([{}, 0], "chunk_tokens must be from 1"),
        ([{}, 2.5], "chunk_tokens must be a whole number"),
    ],
)
def test_a_bad_identity_is_refused(broker, arguments, message):
    with pytest.raises(boltmem.InvalidRequestError, match=message):
        broker.prefix_cache(*arguments)
