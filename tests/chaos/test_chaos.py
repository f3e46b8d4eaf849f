import os
import sys

import pytest

from chaos.__main__ import main
from chaos.restarts.__main__ import main as restarts


@pytest.mark.skipif(sys.platform != "linux", reason="It counts threads and descriptors in /proc.")
def test_every_kind_of_fault_once() -> None:
    assert main(["--seed", os.environ.get("CHAOS_SEED") or "1"]) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It counts descriptors in /proc.")
def test_a_broker_with_a_keeper_is_killed() -> None:
    assert restarts(["--seed", os.environ.get("CHAOS_SEED") or "1", "--kills", "5"]) == 0
