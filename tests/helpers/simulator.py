"""Macs of the Thunderbolt simulator. native/test/thunderbolt/README.md has its files."""

from __future__ import annotations

import shutil
from pathlib import Path

from brokers import REPOSITORY, BrokerProcess

LIBRARY = REPOSITORY / "target/native-test/thunderbolt/librdma.so"


class SimulatedMac:
    def __init__(self, folder: Path, fabric: Path, ports: list[str]) -> None:
        self._folder = folder
        (folder / "faults").mkdir(parents=True)
        (folder / "thunderbolt.conf").write_text("\n".join([f"fabric {fabric}", *ports, ""]))
        self.library = Path(shutil.copy(LIBRARY, folder))

    def set_fault(self, device: str, line: str) -> None:
        # The simulator passes over a name with a dot, so it never sees half a line.
        draft = self._folder / "faults" / f".{device}"
        draft.write_text(f"{line} port={device}\n")
        draft.rename(draft.with_name(device))

    def clear_fault(self, device: str) -> None:
        (self._folder / "faults" / device).unlink()

    def count(self, event: str, *fields: str) -> int:
        lines = (line.split() for line in self._read("events").splitlines())
        return sum(words[0] == event and all(field in words for field in fields) for words in lines)

    def live_mrs(self, pid: int) -> int:
        return self.count("reg_mr", "result=0", f"pid={pid}") - self.count("dereg_mr", f"pid={pid}")

    def broken_rules(self) -> list[str]:
        return self._read("violations").splitlines()

    def _read(self, name: str) -> str:
        path = self._folder / name
        return path.read_text() if path.exists() else ""


def cabled_pair(folder: Path) -> list[SimulatedMac]:
    """Two Macs, with one cable between their ports rdma_en2."""
    ports = {end: f"port rdma_en2 cable=a ip=10.77.0.{end}" for end in (1, 2)}
    return [SimulatedMac(folder / f"mac-{end}", folder / "fabric", [port]) for end, port in ports.items()]


def cables_up(broker: BrokerProcess) -> int:
    """In the whole cluster, as this broker sees it."""
    return sum(link["transport"] == "rdma" and link["state"] == "up" for link in broker.get("/topology")["links"])
