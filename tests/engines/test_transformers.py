"""`boltmem.engines.transformers.load`, against Transformers' own loader."""

import contextlib
import re
from pathlib import Path

import pytest
import torch
import transformers as engine

import boltmem
from boltmem.engines import transformers
from serving import REAL_MODEL
from support import linux_only, names, next_line, worker
from tiny_models import TOKENS, weight_bytes


def logits(model):
    with torch.no_grad():
        return model(torch.tensor(TOKENS)).logits.float().numpy().tobytes()


def in_shared_memory(tensor):
    rows = [line.split() for line in Path("/proc/self/maps").read_text().splitlines() if "memfd:" in line]
    return any(int(start, 16) <= tensor.data_ptr() < int(end, 16) for start, end in (r[0].split("-") for r in rows))


@linux_only
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("dense", "tied", "gemma", "experts", "mixtral", "real")),
        ("tied", {"dtype": torch.float32, "attn_implementation": "eager"}),
    ],
)
def test_logits_are_the_engines_own_and_parameters_are_views(broker, peer, folder_of, kind, options):
    theirs = engine.AutoModelForCausalLM.from_pretrained(folder_of(kind), **options)
    their_tokenizer = engine.AutoTokenizer.from_pretrained(folder_of(kind))
    name = broker.load_model(folder_of(kind)).name
    for source, node in ((name, peer), (folder_of(kind), broker), (name, peer)):
        model, tokenizer = transformers.load(source, node, **options)
        assert logits(model) == logits(theirs)
        assert all(map(in_shared_memory, model.parameters()))
        assert (type(model), model.num_parameters()) == (type(theirs), theirs.num_parameters())
        assert model.generation_config == theirs.generation_config
        assert tokenizer.encode("Grüß dich") == their_tokenizer.encode("Grüß dich")
    assert len(peer.models(node="studio-2")) == 1


@linux_only
def test_training_changes_only_the_process_that_trains(broker, folder_of, tmp_path):
    model, _ = transformers.load(folder_of("dense"), broker)
    expected = logits(model)
    model(torch.tensor(TOKENS), labels=torch.tensor(TOKENS)).loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    model.save_pretrained(tmp_path)
    assert logits(engine.AutoModelForCausalLM.from_pretrained(tmp_path)) == logits(model) != expected
    assert logits(transformers.load("dense", broker)[0]) == expected


def test_what_cannot_work_is_named_before_any_work(broker, folder_of, monkeypatch):
    with pytest.raises(boltmem.InvalidRequestError, match="takes no device_map"):
        transformers.load(folder_of("dense"), broker, device_map="auto")
    monkeypatch.setattr("transformers.__version__", "4.57.0")
    with pytest.raises(boltmem.EngineError, match=r'4\.57\.0 does not fit.*pip install "transformers>=5'):
        transformers.load(folder_of("dense"), broker)
    assert names(broker) == []


def proportional_bytes(processes):
    rollups = (Path(f"/proc/{process.pid}/smaps_rollup").read_text() for process in processes)
    return 1024 * sum(int(re.search(r"^Pss: +(\d+)", rollup, re.MULTILINE)[1]) for rollup in rollups)


@linux_only
def test_four_processes_take_the_memory_of_one_model(studios, broker, folder_of):
    """Idle, each has the engine's code, its buffers and the tokenizer, as it would with any loader."""
    folder = Path(folder_of("real"))
    broker.load_model(folder)
    code = f"""
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE={str(studios[1].folder)!r})
        import ctypes, gc, torch, transformers as engine
        from boltmem.engines import transformers

        def answer(model):
            with torch.no_grad():
                return model(torch.tensor({TOKENS})).logits[0, -1].argmax().item()

        def report(token):
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)
            print(token)
            input()

        tokenizer = engine.AutoTokenizer.from_pretrained({str(folder)!r})
        report(answer(engine.AutoModelForCausalLM.from_pretrained({str(folder)!r})))
        del tokenizer
        model, tokenizer = transformers.load({REAL_MODEL!r})
        report(answer(model))
    """
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(worker(studios[1], code)) for _ in range(4)]
        expected = list(map(next_line, processes))
        idle = proportional_bytes(processes)
        for process in processes:
            process.stdin.write(b"\n")
        assert list(map(next_line, processes)) == expected
        # The broker has a fifth of each page, so much less than 0.8 would mean that this measures nothing.
        assert 0.7 <= (proportional_bytes(processes) - idle) / weight_bytes(folder) <= 1.1
