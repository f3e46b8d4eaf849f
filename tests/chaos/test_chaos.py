import os
import sys

import pytest

from chaos.__main__ import main


@pytest.mark.skipif(sys.platform != "linux", reason="It counts threads and descriptors in /proc.")
def test_every_kind_of_fault_once() -> None:
    assert main(["--seed", os.environ.get("CHAOS_SEED") or "1"]) == 0
