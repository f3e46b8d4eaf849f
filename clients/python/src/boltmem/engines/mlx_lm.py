"""mlx-lm's `load` and `sharded_load` with the weights from shared memory, and its `generate` with the prefix cache."""

from __future__ import annotations

import functools
import inspect
import logging
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .._arrays import dtypes as _dtypes
from .._arrays import extras
from .._formats.manifest import Part
from .._formats.safetensors import ELEMENTS
from ..broker import Broker
from ..errors import InvalidWeightsError
from ..weights import Weights
from . import _checks
from ._mlx_cache import identity
from ._mlx_cache.scripts import generate, stream_generate
from ._mlx_ranks import Ranks
from ._shared_model import REWRITTEN_SHARE, SharedModel, folder_of, original_parts

__all__ = ["TESTED", "Loaded", "Ranks", "generate", "load", "sharded_load", "stream_generate"]

TESTED = ">=0.32,<0.33"
_NO_TENSORS = (8).to_bytes(8, "little") + b"{}      "


class Loaded(NamedTuple):
    model: Any
    tokenizer: Any
    config: dict[str, Any]
    weights: Weights
    version: str
    """Differs when other weights have taken the name, or another adapter the folder."""


def load(
    source: str | os.PathLike[str],
    broker: Broker | None = None,
    *,
    tokenizer_config: dict[str, Any] | None = None,
    model_config: dict[str, Any] | None = None,
    adapter_path: str | None = None,
    lazy: bool = False,
    return_config: bool = False,
    revision: str | None = None,
    trust_remote_code: bool = False,
    replace: bool = False,
) -> tuple[Any, ...]:
    """Returns the model and its tokenizer, as `mlx_lm.load` does. `source` may also be a loaded model's name.

    The model stays loaded afterwards. `replace` unloads another of the same name first. `lazy` changes nothing.
    """
    loaded = load_with_details(
        source,
        broker,
        tokenizer_config=tokenizer_config,
        model_config=model_config,
        adapter_path=adapter_path,
        revision=revision,
        trust_remote_code=trust_remote_code,
        replace=replace,
    )
    return loaded[: 3 if return_config else 2]


def sharded_load(
    source: str | os.PathLike[str],
    broker: Broker | None = None,
    *,
    pipeline_group: Any = None,
    tensor_group: Any = None,
    return_config: bool = False,
    tokenizer_config: dict[str, Any] | None = None,
    trust_remote_code: bool = False,
    replace: bool = False,
) -> tuple[Any, ...]:
    """Every rank calls this, as with `mlx_lm.utils.sharded_load`. A rank's node keeps only that rank's share."""
    loaded = load_with_details(
        source,
        broker,
        ranks=Ranks(pipeline_group, tensor_group),
        tokenizer_config=tokenizer_config,
        trust_remote_code=trust_remote_code,
        replace=replace,
    )
    return loaded[: 3 if return_config else 2]


def load_with_details(
    source: str | os.PathLike[str],
    broker: Broker | None,
    *,
    ranks: Ranks | None = None,
    tokenizer_config: dict[str, Any] | None = None,
    model_config: dict[str, Any] | None = None,
    adapter_path: str | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    replace: bool = False,
    brought: list[str] | None = None,
) -> Loaded:
    broker = _checks.local_broker(broker)
    utils = checked_utils()
    engine = f"mlx-lm {extras.load('mlx_lm').__version__}, MLX {_mx().__version__}{ranks.describe() if ranks else ''}"
    build = functools.partial(_build, model_config=model_config, ranks=ranks)
    shared = SharedModel(
        broker, source, revision, engine, model_config, replace=replace, whole=not ranks, brought=brought
    )
    with shared:
        model, config, weights = _attach(shared, build, ranks)
    weakref.finalize(model, weights.close)
    adapter = "" if adapter_path is None else _adapt(model, adapter_path)
    origin = identity.Origin(
        model, broker, weights, engine=engine, config=config, overrides=model_config, adapter=adapter, ranks=ranks
    )
    identity.remember(model, origin)
    disk = shared.located.disk
    trusted = trust_remote_code or (tokenizer_config or {}).get("trust_remote_code")
    with folder_of(weights.files, disk.folder if disk and trusted else None) as folder:
        tokenizer = utils.load_tokenizer(folder, tokenizer_config, eos_token_ids=config.get("eos_token_id"))
    if ranks:
        ranks.wait_for_all()
    return Loaded(model, tokenizer, config, weights, repr((shared.located.labels, adapter)))


def _adapt(model: Any, folder: str) -> str:
    """Returns the digest of what was read. Training writes to the same files again and again."""
    digest = identity.of_adapter(folder)
    extras.load("mlx_lm.utils").load_adapters(model, folder).eval()
    _mx().eval(model.parameters())
    if identity.of_adapter(folder) != digest:
        raise InvalidWeightsError(f"The adapter in {folder} changed while it was being loaded. Load it again.")
    return digest


def checked_utils() -> Any:
    utils = extras.load("mlx_lm.utils", "mlx-lm")
    needs = {
        "load_model": "model_path lazy strict model_config get_model_classes",
        "load_tokenizer": "model_path tokenizer_config_extra eos_token_ids",
        "load_adapters": "model adapter_path",
    }
    _checks.check_names(utils, needs, "mlx-lm", TESTED)
    return utils


Build = Callable[[Mapping[str, bytes], dict[str, Any]], tuple[Any, dict[str, Any]]]


def _attach(shared: SharedModel, build: Build, ranks: Ranks | None) -> tuple[Any, dict[str, Any], Weights]:
    wait_for_all = ranks.wait_for_all if ranks else lambda: None
    if (prepared := shared.prepared()) is not None:
        wait_for_all()
        return *_restore(prepared, build), prepared
    if not ranks:
        original = shared.original()
        if not _is_rewritten(original, build):
            model, config = build(original.files, _views(original))
            _mx().eval(model.parameters())
            return model, config, original
        original.close()
    parts, files = shared.outline()
    paths = shared.make_room(shared.plan(_arrays_in(build(files, _placeholders(parts))[0])), wait_for_all)
    if paths is None:
        with shared.original() as original:
            prepared = shared.publish(_arrays_in(build(files, _views(original))[0]))
    else:
        prepared = shared.publish(_arrays_in(build(files, _lazily_read(paths))[0]))
    _mx().clear_cache()
    return *_restore(prepared, build), prepared


def _is_rewritten(original: Weights, build: Build) -> bool:
    given = _placeholders(original._parts)
    arrays = _arrays_in(build(original.files, given)[0]).values()
    unchanged = set(map(id, given.values()))
    rewritten = sum(array.nbytes for array in arrays if id(array) not in unchanged)
    return bool(rewritten > REWRITTEN_SHARE * sum(array.nbytes for array in arrays))


def _restore(prepared: Weights, build: Build) -> tuple[Any, dict[str, Any]]:
    """The engine builds the model as it did the first time, but on arrays that are never computed."""
    model, config = build(prepared.files, _placeholders(original_parts(prepared)))
    if _arrays_in(model).keys() != prepared.keys():
        raise InvalidWeightsError(f"{prepared.name} does not fit the model that mlx-lm builds. Unload it.")
    model.update(extras.load("mlx.utils").tree_unflatten(list(_views(prepared).items())))
    _mx().eval(model.parameters())
    return model, config


def _build(
    files: Mapping[str, bytes], arrays: dict[str, Any], model_config: dict[str, Any] | None, ranks: Ranks | None
) -> tuple[Any, dict[str, Any]]:
    """mlx-lm reads a file with no tensors, and the model's `sanitize` is given the real ones in their place."""
    utils = extras.load("mlx_lm.utils")
    if "config.json" not in files:
        raise InvalidWeightsError("The model has no config.json. Load its whole folder, with --replace.")
    usual_classes = inspect.signature(utils.load_model).parameters["get_model_classes"].default

    def classes(config: dict[str, Any]) -> tuple[Any, Any]:
        model_class, arguments_class = usual_classes(config=config)

        def make(arguments: Any) -> Any:
            model = model_class(arguments)
            sanitize = getattr(model, "sanitize", dict)
            model.sanitize = lambda nothing: sanitize(dict(arrays))
            return model

        return make, arguments_class

    with folder_of({"model.safetensors": _NO_TENSORS, **{k: v for k, v in files.items() if "config" in k}}) as folder:
        if "model_file" in utils.load_config(folder):
            raise InvalidWeightsError(
                "The model brings its own code in model_file, and boltmem runs none. Use mlx_lm.load."
            )
        model, config = utils.load_model(folder, lazy=True, model_config=model_config, get_model_classes=classes)
    del model.sanitize
    if ranks:
        ranks.shard(model)
    return model, config


def _arrays_in(model: Any) -> dict[str, Any]:
    """Unlike `parameters`, also those with private names, which a model may derive from its weights."""
    mx = _mx()
    tree = model.filter_and_map(lambda module, key, value: isinstance(value, (dict, list, mx.array)))
    return dict(extras.load("mlx.utils").tree_flatten(tree))


def _placeholders(parts: Iterable[Part]) -> dict[str, Any]:
    mx = _mx()
    tensors = [tensor for part in parts for tensor in part.tensors]
    dtypes = {code: _dtype(ELEMENTS[code].name) for code in {tensor.dtype for tensor in tensors}}
    return {tensor.name: mx.ones(tensor.shape, dtypes[tensor.dtype]) for tensor in tensors}


def _views(weights: Weights) -> dict[str, Any]:
    if copy := not _mx().metal.is_available():
        _say_that_it_copies()
    return {
        name: tensor.mlx(dtype=_carried_as(tensor.dtype), shape=tensor.shape, copy=copy)
        for name, tensor in weights.items()
    }


def _dtype(name: str) -> Any:
    return extras.dtype_in(_mx(), _dtypes.resolve(_carried_as(name)))


def _carried_as(dtype: str) -> str:
    """As `mx.load` has it."""
    return "uint8" if dtype.startswith("float8") else dtype


def _lazily_read(paths: list[Path]) -> dict[str, Any]:
    return {name: array for path in paths for name, array in _mx().load(str(path), format="safetensors").items()}


@functools.cache
def _say_that_it_copies() -> None:
    logging.getLogger("boltmem").warning(
        "MLX shares memory only on Metal, so this process has its own copy of the weights."
    )


def _mx() -> Any:
    return extras.load("mlx.core", "mlx-lm")
