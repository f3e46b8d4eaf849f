"""Transformers' `from_pretrained`, with parameters that are views of shared memory."""

from __future__ import annotations

import copy
import gc
import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._arrays import extras
from ..broker import Broker
from ..errors import InvalidRequestError, InvalidWeightsError
from ..weights import Weights
from . import _checks
from ._shared_model import REWRITTEN_SHARE, SharedModel, folder_of

TESTED = ">=5.7,<6"
# These change no weight, so processes that differ only in them share one prepared copy.
_RUNTIME_OPTIONS = ("attn_implementation", "experts_implementation", "use_cache")


def load(
    source: str | os.PathLike[str],
    broker: Broker | None = None,
    *,
    auto_class: Any = None,
    revision: str | None = None,
    replace: bool = False,
    **options: Any,
) -> tuple[Any, Any]:
    """Returns the model, on the CPU, and its tokenizer or None. `source` may also be a loaded model's name.

    `auto_class` is `AutoModelForCausalLM` unless another is given, and `options` go to its `from_pretrained`. The model
    stays loaded afterwards. `replace` unloads another of the same name first.
    """
    return load_with_weights(source, broker, auto_class=auto_class, revision=revision, replace=replace, **options)[:2]


def checked_libraries() -> tuple[Any, Any]:
    libraries = extras.load("transformers", "transformers"), extras.load("torch", "transformers")
    _checks.check_version("transformers", TESTED)
    return libraries


def load_with_weights(
    source: str | os.PathLike[str],
    broker: Broker | None,
    *,
    auto_class: Any = None,
    revision: str | None = None,
    replace: bool = False,
    **options: Any,
) -> tuple[Any, Any, Weights]:
    broker = _checks.local_broker(broker)
    library, torch = checked_libraries()
    if unshared := options.keys() & {"device_map", "quantization_config", "trust_remote_code", "state_dict", "config"}:
        raise InvalidRequestError(
            f"boltmem shares a model's weights on the CPU and runs none of its code, so it takes no {min(unshared)}. "
            "For a GPU, call .to() on the model."
        )
    auto_class = auto_class or library.AutoModelForCausalLM
    engine = f"transformers {library.__version__}, PyTorch {torch.__version__}"
    shaping = [auto_class.__name__, sorted(item for item in options.items() if item[0] not in _RUNTIME_OPTIONS)]

    def build(files: Mapping[str, bytes], tensors: dict[str, Any]) -> Any:
        return _build(files, tensors, auto_class, options)

    with SharedModel(broker, source, revision, engine, shaping, replace=replace) as shared:
        model, weights = _attach(shared, build)
    weakref.finalize(model, weights.close)
    model.name_or_path = model.config.name_or_path = os.fspath(source)
    if not any(name.startswith(("tokenizer", "vocab", "spiece", "sentencepiece", "tekken")) for name in weights.files):
        return model, None, weights
    with folder_of(weights.files) as folder:
        tokenizer = library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    tokenizer.name_or_path = os.fspath(source)
    return model, tokenizer, weights


def _attach(shared: SharedModel, build: Any) -> tuple[Any, Weights]:
    if (prepared := shared.prepared()) is None:
        original = shared.original()
        views = _views(original)
        model = build(original.files, dict(views))
        if not _is_rewritten(model, views):
            return model, original
        sizes = shared.plan(_tensors_in(model))
        del model, views
        original.close()
        gc.collect()
        if (paths := shared.make_room(sizes)) is None:
            with shared.original() as original:
                prepared = shared.publish(_tensors_in(build(original.files, _views(original))))
        else:
            prepared = shared.publish(_tensors_in(build(shared.outline()[1], _mapped(paths))))
    views = _views(prepared)
    model = build(prepared.files, dict(views))
    # Finished weights may have been converted once more. Tied ones are one object, so they stay tied.
    for name, tensor in _tensors_in(model, keep_vars=True).items():
        tensor.data = views[name]
    return model, prepared


def _build(files: Mapping[str, bytes], tensors: dict[str, Any], auto_class: Any, options: dict[str, Any]) -> Any:
    library = extras.load("transformers")
    if "config.json" not in files:
        raise InvalidWeightsError("The model has no config.json. Load its whole folder, with --replace.")
    # A configuration would take the dtype for its own, where "auto" must find the checkpoint's.
    kept = {key: value for key, value in options.items() if key in ("dtype", "torch_dtype")}
    with folder_of({name: content for name, content in files.items() if "config" in name}) as folder:
        config, rest = library.AutoConfig.from_pretrained(
            folder,
            return_unused_kwargs=True,
            trust_remote_code=False,
            **{key: value for key, value in options.items() if key not in kept},
        )
        if "generation_config.json" in files:
            rest.setdefault("generation_config", library.GenerationConfig.from_pretrained(folder))
    # Only a model's own class takes weights with no path. An empty model shows which class that is.
    with extras.load("torch").device("meta"):
        empty = auto_class.from_config(copy.deepcopy(config), trust_remote_code=False)
    config = config if type(empty.config) is type(config) else config.get_text_config()
    return type(empty).from_pretrained(None, config=config, state_dict=tensors, **rest, **kept)


def _views(weights: Weights) -> dict[str, Any]:
    return {name: tensor.torch() for name, tensor in weights.items()}


def _mapped(paths: list[Path]) -> dict[str, Any]:
    load_file = extras.load("safetensors.torch").load_file
    return {name: tensor for path in paths for name, tensor in load_file(path).items()}


def _tensors_in(model: Any, *, keep_vars: bool = False) -> dict[str, Any]:
    """Each of them once, under the name that a checkpoint would have."""
    tied = getattr(model, "all_tied_weights_keys", None) or {}
    state = model.state_dict(keep_vars=True)
    return {
        name: tensor if keep_vars else tensor.detach()
        for name, tensor in state.items()
        if state.get(tied.get(name)) is not tensor
    }


def _is_rewritten(model: Any, views: dict[str, Any]) -> bool:
    shared = {view.untyped_storage().data_ptr() for view in views.values()}
    tensors = _tensors_in(model).values()
    rewritten = sum(tensor.nbytes for tensor in tensors if tensor.untyped_storage().data_ptr() not in shared)
    return bool(rewritten > REWRITTEN_SHARE * sum(tensor.nbytes for tensor in tensors))
