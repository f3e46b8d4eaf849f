"""The release's own tests, which use its clients and its command line, against today's broker."""

import re
import sys

from commands import JAVA, run

PYTHON_FILES = ["regions", "views", "holds", "transfers", "broadcasts", "weights"]
PYTHON_LEFT_OUT = [
    # It expects a model's manifest to outlive a deleted part.
    "test_a_part_must_fit_the_manifest",
    # These are slow, or need PyTorch, MLX or ml_dtypes.
    "test_a_restart_is_reported",
    "test_an_interrupt_at_any_line",
    "test_every_dtype",
    "test_packed_dtypes",
    "test_bfloat16",
    "torch",
    "mlx",
]

JAVA_CLASSES = [
    "client.RegionTest",
    "client.WindowTest",
    "client.TransferTest",
    "client.WeightsTest",
    "cli.CommandsTest",
]
JAVA_METHODS = [
    "client.BrokerTest#reportsOnTheNode",
    "client.BrokerTest#connectionsReachTheBrokerWithFieldsThatItKnows",
]
JAVA_LEFT_OUT = [
    # It expects a model's manifest to outlive a deleted part.
    "aDamagedModelIsRefusedAndCanBeUnloaded",
    # It expects the broker to have the command line's version.
    "helpAndTheManualListEveryExitCode",
    # These are slow, or need 2 GiB.
    "showsProgressOnlyOnATerminal",
    "reachesOffsetsPastTwoGibibytes",
]


def test_the_python_client(release, today):
    files = [f"tests/test_{name}.py" for name in PYTHON_FILES]
    report = run(
        *(sys.executable, "-m", "pytest", "-q", *files, "-k", f"not ({' or '.join(PYTHON_LEFT_OUT)})"),
        cwd=release.root / "clients/python",
        BOLTMEM_JAR=today.jar,
        BOLTMEM_REQUIRE_EXTRAS=1,
    )
    assert int(re.search(r"(\d+) passed", report)[1]) > 100, report


DROPPED_WORKER = """
import contextlib, sys, boltmem
with boltmem.connect(sys.argv[1]) as dropped:
    view = dropped.create("1MiB").numpy()
    view[:] = 5
    dropped._client.session.channel._connection.send(bytes([255] * 4))
    with contextlib.suppress(boltmem.InvalidRequestError):
        dropped.create(1)
with boltmem.connect(sys.argv[1]) as other:
    other.create("1MiB").numpy()[:] = 6
    print(boltmem.__file__, view.min(), view.max(), [hold["deleted"] for hold in other.holds()][:1])
"""


def test_the_python_client_keeps_its_views_when_it_is_dropped(release, chain):
    source = release.root / "clients/python/src"
    report = run(sys.executable, "-c", DROPPED_WORKER, chain["new-1"].url, PYTHONPATH=source)
    assert f"{source}/boltmem/__init__.py 5 5 [True]" in report


def test_the_java_client_and_the_command_line(release, today):
    report = run(
        *(JAVA, "-XX:TieredStopAtLevel=1", f"-Dtest.jar={today.jar}"),
        *("-cp", "target/test-classes:target/classes:target/dependency/*"),
        *("org.junit.platform.console.ConsoleLauncher", "execute", "--disable-ansi-colors"),
        *(f"--select-class=dev.boltmem.{name}" for name in JAVA_CLASSES),
        *(f"--select-method=dev.boltmem.{name}" for name in JAVA_METHODS),
        *(f"--exclude-methodname=.*#{name}" for name in JAVA_LEFT_OUT),
        cwd=release.root,
    )
    assert " 42 tests successful" in report
