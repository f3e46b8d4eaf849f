"""Two simulated Macs on one Thunderbolt cable."""

from __future__ import annotations

import shutil
from pathlib import Path

from brokers import REPOSITORY
from rows import MissingPeerError

SIMULATOR = REPOSITORY / "target/native-test/thunderbolt/librdma.so"


def cabled_macs(folder: Path, first: str, second: str) -> list[dict[str, object]]:
    """Returns the settings of a broker on each. Its faults go in FOLDER/NAME/faults."""
    if not SIMULATOR.is_file():
        raise MissingPeerError("The simulator is not built: make -C native/test OUT=$PWD/target/native-test libs")
    for name, ip in ((first, "10.77.0.1"), (second, "10.77.0.2")):
        (folder / name / "faults").mkdir(parents=True)
        (folder / name / "thunderbolt.conf").write_text(f"fabric {folder / 'fabric'}\nport rdma_en2 cable=a ip={ip}\n")
    return [{"boltmem.rdma.library": shutil.copy(SIMULATOR, folder / name)} for name in (first, second)]
