"""What an engine needs before any long work: a version that fits, and a broker on this machine."""

from __future__ import annotations

import importlib
import inspect
import operator
from types import ModuleType

from .._arrays import extras
from .._models import publishing
from ..broker import Broker, connect
from ..errors import BrokerUnreachableError, EngineError


def check_names(module: ModuleType, needs: dict[str, str], package: str, tested: str) -> None:
    """`needs` has each function that is used, with its parameters. A newer engine that still has them is taken."""
    for name, parameters in needs.items():
        try:
            found = inspect.signature(operator.attrgetter(name)(module)).parameters
        except (AttributeError, TypeError):
            found = None
        if found is None or not set(parameters.split()) <= found.keys():
            raise _incompatible(package, tested, f"it has no {module.__name__}.{name}({', '.join(parameters.split())})")


def check_version(package: str, tested: str) -> None:
    if not extras.load("packaging.specifiers").SpecifierSet(tested).contains(_version(package), prereleases=True):
        raise _incompatible(package, tested, "its way of loading weights differs")


def _version(package: str) -> str:
    return str(importlib.import_module(package.replace("-", "_")).__version__)


def _incompatible(package: str, tested: str, reason: str) -> EngineError:
    return EngineError(
        f'{package} {_version(package)} does not fit boltmem, as {reason}. Run: pip install "{package}{tested}"'
    )


def local_broker(broker: Broker | None) -> Broker:
    try:
        broker = broker or connect(local=True, reconnect=True)
    except BrokerUnreachableError as cause:
        raise BrokerUnreachableError(f"{cause} Start one with `boltmem serve`, or set BOLTMEM_URL.") from None
    publishing.check_local(broker)
    return broker
