"""A damaged safetensors file is refused by name, or else is read as the safetensors package reads it.

FUZZ_SCALE gives more rounds, and FUZZ_SEED others.
"""

import os
import random
import re

import boltmem
from boltmem._formats import safetensors as reader
from checkpoints import entry, raw_file
from support import extra

ROUNDS = 4000 * int(os.environ.get("FUZZ_SCALE", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "1"))

DATA = bytes(range(31))
GOOD = raw_file(
    {
        "__metadata__": {"format": "pt", "é": "\n"},
        "b": entry(7, 31, "BF16", [3, 4]),
        "none": entry(7, 7, "F64", [0, 2]),
        "pairs": entry(1, 7, "I16", [3]),
        "scalar": entry(0, 1, "U8", []),
    },
    DATA,
)
VALUE = re.compile(rb'"[^"]*"|\d+|\[[^\[\]]*\]|\{[^{}]*\}')
NUMBERS = (0, 1, 2, 7, 31, -1, 1 << 31, 1 << 32, 1 << 60, (1 << 63) - 1, 1 << 63, 1 << 64)
VALUES = (
    *(b"%d" % number for number in NUMBERS),
    *rb'1.0 1e0 1e999999999 NaN -Infinity null true [] {} [null] [[1]] "" "b" "U8" "F4" "\ud800" "\u0000"'.split(),
    b'"__metadata__"',
    b"9" * 5000,
    b"[" * 2000 + b"]" * 2000,
)


def with_other_values(dice):
    header = GOOD[8 : -len(DATA)]
    for _ in range(dice.choice((1, 1, 2))):
        if value := VALUE.search(header, dice.randrange(len(header))):
            header = header[: value.start()] + dice.choice(VALUES) + header[value.end() :]
    return raw_file(header, DATA)


def with_other_bytes(dice):
    at = dice.randrange(dice.choice((12, len(GOOD), len(GOOD))))
    end = at + dice.randint(1, 16)
    return dice.choice(
        (
            GOOD[:at] + bytes([GOOD[at] ^ 1 << dice.randrange(8)]) + GOOD[at + 1 :],
            GOOD[:at] + dice.randbytes(1) + GOOD[at + 1 :],
            GOOD[:at],
            GOOD[:at] + GOOD[end:],
            GOOD[:end] + GOOD[at:],
            (dice.choice(NUMBERS) % (1 << 64)).to_bytes(8, "little") + GOOD[8:],
        )
    )


def read_or_refuse(path, content):
    # Some file systems flush a file that is truncated and written again.
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    try:
        tensors = reader.read_header(path).tensors
    except boltmem.InvalidWeightsError as refusal:
        return str(refusal)
    return {
        tensor.name: {"dtype": tensor.dtype, "shape": list(tensor.shape), "data": content[tensor.offset : tensor.end]}
        for tensor in tensors
    }


def test_a_damaged_file_is_refused_or_read_right(tmp_path):
    reference = extra("safetensors")
    path = tmp_path / "model.safetensors"
    dice = random.Random(SEED)
    accepted = 0
    for _ in range(ROUNDS):
        content = dice.choice((with_other_values, with_other_bytes))(dice)
        outcome = read_or_refuse(path, content)
        if isinstance(outcome, str):
            assert outcome.startswith(str(path)), content
        else:
            assert outcome == dict(reference.deserialize(content)), content
            accepted += 1
    assert accepted > 100
