"""Training on two hosts. They are network namespaces that are joined to each other, and to nothing else."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from test_processes import finish

ADDRESSES = ["10.0.0.1", "10.0.0.2"]


@contextlib.contextmanager
def namespace(*before):
    """The number of a process that holds a new network and host name."""
    command = [*before, "--net", "--uts", "sh", "-c", "echo && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs the right to make namespaces")
        yield holder.pid


def within(pid, *spaces):
    return ["nsenter", f"--target={pid}", "--preserve-credentials", "--net", "--uts", *spaces]


@pytest.fixture
def hosts():
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("needs unshare, nsenter and ip")
    with (
        namespace("unshare", "--user", "--map-root-user") as first,
        namespace(*within(first, "--user"), "unshare") as second,
    ):
        cable = ["ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", str(second)]
        subprocess.run([*within(first, "--user"), *cable], check=True)
        for i, pid in enumerate([first, second]):
            script = f"hostname host{i} && ip addr add {ADDRESSES[i]}/24 dev wire"
            script += " && ip link set lo up && ip link set wire up"
            subprocess.run([*within(pid, "--user"), "sh", "-c", script], check=True)
        yield first, second


def processes_on(holder):
    def is_there(folder):
        with contextlib.suppress(OSError):
            return (folder / "ns/net").readlink() == Path(f"/proc/{holder}/ns/net").readlink()

    return [int(x.name) for x in Path("/proc").iterdir() if x.name.isdigit() and int(x.name) != holder and is_there(x)]


@pytest.mark.slow
def test_a_host_dies_and_the_job_resumes_to_the_same_model(two, hosts, quick_train, few_tables, tmp_path):
    first, second = hosts
    shell = tmp_path / "remote-shell"  # in place of ssh
    shell.write_text(f'#!/bin/sh\nshift\nexec {" ".join(within(second))} sh -c "$*"\n')
    shell.chmod(0o755)
    launcher, *rest = two(*quick_train, "--data", few_tables, "--steps", 60, "--resume", "--set=train.validate_every=1")
    apart = ["--host", ",".join(ADDRESSES), "--prtemca", "plm_ssh_agent", str(shell), "--bind-to", "none"]
    apart += ["--prefix", str(Path(launcher).parents[1]), "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
    # mpirun may leave at once, and with a status of 0, so each process's own is written down.
    rest.insert(rest.index("2") + 1, str(tmp_path / "watch"))
    (tmp_path / "watch").write_text(f'#!/bin/sh\n"$@"\nstatus=$?\necho $status >>{tmp_path}/statuses\nexit $status\n')
    (tmp_path / "watch").chmod(0o755)
    train = [*within(first, "--user"), launcher, *apart, *rest, "--set=train.rank_timeout=10"]
    model = tmp_path / "run/model/model.safetensors"
    finish(train)
    expected = model.read_bytes()
    shutil.rmtree(tmp_path / "run")
    (tmp_path / "statuses").unlink()

    with subprocess.Popen([*train, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as job:
        try:
            while job.poll() is None and not model.exists():
                time.sleep(0.01)
            doomed = processes_on(second)
            assert "detr-torch\n" in [Path(f"/proc/{pid}/comm").read_text() for pid in doomed]
            for pid in doomed:
                os.kill(pid, signal.SIGKILL)
            assert "images_seen" not in job.communicate(timeout=120)[0]
        finally:
            job.terminate()
    while processes_on(first):
        time.sleep(0.05)
    assert "0" not in (tmp_path / "statuses").read_text().split()
    assert model.with_name("unfinished.txt").exists()
    assert 0 < finish(train)["resumed_from_step"] < 60
    assert model.read_bytes() == expected
