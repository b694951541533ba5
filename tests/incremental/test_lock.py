import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.helpers import cli, spawn


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_one_run_holds_the_folder_and_its_workers_end_with_it(region, stop):
    cli("run", config := region.settings(), status=2)
    (region.folder / "ndsi").mkdir()
    os.mkfifo(region.folder / "ndsi/VNP10A1.A2021001.h5")  # reading this blocks a worker
    process = spawn("run", config)
    try:
        assert "Checking rasters" in process.stderr.readline()
        while len(workers := psutil.Process(process.pid).children()) < 2:
            time.sleep(0.05)
        assert "another run" in cli("run", config, status=4)["error"]
        process.send_signal(stop)
        assert process.wait(20) == (-stop if stop == signal.SIGKILL else 128 + stop)
    finally:
        process.kill()
    alive = psutil.wait_procs(workers, 10)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    (region.folder / "ndsi/VNP10A1.A2021001.h5").unlink()
    assert cli("run", region.add(0).config)["maps"] == 1


NO_LOCKS = """
import errno, fcntl, os, signal, sys
from pathlib import Path
from snowmap.incremental.lock import hold
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
with hold(Path(sys.argv[1])):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_without_locks_a_killed_runs_marker_is_cleared_or_named(tmp_path):
    def run():
        command = [sys.executable, "-c", NO_LOCKS, tmp_path]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    (tmp_path / ".snowmap").mkdir()
    assert [run().returncode, run().returncode] == [-signal.SIGKILL] * 2
    marker = tmp_path / ".snowmap/running"
    marker.write_text(marker.read_text().replace(socket.gethostname(), "another-machine"))
    assert f"delete {marker}" in run().stderr
    marker.unlink()
    assert run().returncode == -signal.SIGKILL
