"""`boltmem service`. No service manager runs here: the tests read each file, and start what it describes."""

import configparser
import getpass
import plistlib
import shlex
from pathlib import Path

import pytest

from brokers import BrokerProcess, free_port
from operating import TOKEN, call, run

AWKWARD = 'to "ken" 100% $HOME & <more>\\'


def printed(release, folder, *arguments, **options):
    return run(release / "bin/boltmem", "service", "install", "--print", *arguments, cwd=folder, **options)


def read_launchd(text, _folder):
    job = plistlib.loads(text.encode())
    assert (job["ProcessType"], job["KeepAlive"], job["AbandonProcessGroup"]) == ("Interactive", True, True)
    return job.get("UserName", "root"), job["WorkingDirectory"], job["ProgramArguments"], job["EnvironmentVariables"]


def read_systemd(text, folder):
    (folder / "boltmem.service").write_text(text)
    # It also checks that the command's program exists.
    assert run("sh", "-c", "systemd-analyze verify ./boltmem.service 2>&1", cwd=folder) == ""
    unit = configparser.ConfigParser()
    unit.read_string(text)
    job = unit["Service"]
    assert (job["LimitMEMLOCK"], job["KillMode"], job["RuntimeDirectoryPreserve"]) == ("infinity", "process", "yes")
    environment = dict(word.split("=", 1) for word in shlex.split(job["Environment"]))
    return job["User"], job["WorkingDirectory"], shlex.split(job["ExecStart"].replace("$$", "$")), environment


@pytest.mark.parametrize(("manager", "read"), [("launchd", read_launchd), ("systemd", read_systemd)])
def test_the_job_starts_a_broker_with_the_given_settings(release, tmp_path, manager, read):
    (tmp_path / AWKWARD).write_text(TOKEN)
    settings = [f"--boltmem.token-file={tmp_path / AWKWARD}", f"--server.port={free_port()}", "--boltmem.node=mini"]
    text = printed(release, tmp_path, "--manager", manager, *settings, env={"BOLTMEM_JAVA_OPTS": "-Xss1m -Xmx300m"})

    user, folder, command, environment = read(text, tmp_path)
    assert (user, folder, command[1:]) == (getpass.getuser(), str(tmp_path), ["serve", *settings])
    assert environment["BOLTMEM_JAVA_OPTS"] == "-Xss1m -Xmx300m"
    log = environment["LOGGING_FILE_NAME"] = str(tmp_path / "broker.log") if manager == "launchd" else ""
    given = {"server.port": None, "boltmem.node": None}
    with BrokerProcess("mini", given, command=command, environment={**environment, "PATH": "/usr/bin:/bin"}) as broker:
        assert settings[1] == f"--server.port={broker.port}"
        assert call(broker.port, "GET", "/node").json()["node"] == "mini"
        assert call(broker.port, "GET", "/node").json()["restart"]["keeperPid"]
        assert environment["REST_ADDRESS"] == f"127.0.0.1:{broker.port}"
        assert call(broker.port, "GET", "/node", token=None).status == 401
        # launchd never rotates what a job prints.
        assert ("Transfers will use TCP" in broker.log()) == (manager == "systemd")
        assert manager == "systemd" or "Transfers will use TCP" in Path(log).read_text()


def test_the_job_runs_as_whoever_ran_sudo_or_is_named(release, tmp_path):
    sudo = {"env": {"SUDO_USER": "builder"}}
    assert "\nUser=builder\n" in printed(release, tmp_path, "--manager=systemd", **sudo)
    assert read_launchd(printed(release, tmp_path, "--manager=launchd", **sudo), tmp_path)[0] == "builder"
    assert "UserName" not in printed(release, tmp_path, "--manager=launchd", "--user=root", **sudo)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--boltmem.token=hunter2"], "Set boltmem.token-file"),
        (["--boltmem.clusterSecret=hunter2"], "Every user can read"),
        (["--boltmem.token", "hunter2"], "Setting 1 does not have the form"),
        (["--boltmem.node=a\nUser=root"], "control character"),
        (["--user", "a b"], "not a user's name"),
        (["--boltmem.capacty=1GB"], "boltmem.capacty is not a setting"),
        (["--boltmem.capacity=lots"], "boltmem.capacity"),
        (["--boltmem.peer-port=high"], "boltmem.peer-port"),
        (["--server.port=0"], "fixed server.port"),
        # The caller's token is in the environment, which the job will not have.
        (["--server.address=0.0.0.0"], "boltmem.token must be set"),
    ],
)
def test_settings_that_would_fail_or_leak_are_refused(release, tmp_path, arguments, cause):
    output = printed(release, tmp_path, *arguments, status=2, env={"BOLTMEM_TOKEN": "hunter2"})
    assert cause in output
    assert "hunter2" not in output
    assert len(output.splitlines()) == 1


@pytest.mark.parametrize(("line", "cause"), [("  slab-size: 3", "boltmem.slab-size"), ("\ttoken: hunter2", "line 2")])
def test_the_folders_own_settings_are_checked_too(release, tmp_path, line, cause):
    (tmp_path / "application.yml").write_text(f"boltmem:\n{line}\n")
    output = printed(release, tmp_path, status=2)
    assert cause in output
    assert "hunter2" not in output
