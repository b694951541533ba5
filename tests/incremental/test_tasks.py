import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

import snowmap
from snowmap.errors import SnowmapError
from snowmap.incremental import Runner, Task
from tests.helpers import cli, outputs, refusal, spawn


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def test_a_cluster_that_loses_a_worker_gives_the_local_maps(region, monkeypatch):
    from distributed import Client

    sections = region.add(*range(100)).ground(range(20))
    sections += "[gaps]\nmax_days = 4\n[season]\n[covariates]\n[summaries]\n"
    cli("run", region.settings(sections, None, output="local"))
    address = free_address()
    with ExitStack() as stack:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=region.folder)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", address.rpartition(":")[2])
        workers = [start("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        run = spawn("run", region.settings(sections, None), "--scheduler", address)
        stack.callback(run.kill)
        assert any("Mapping" in line for line in run.stderr)
        workers[0].send_signal(signal.SIGKILL)
        assert run.wait(120) == 0, run.stderr.read()
        assert outputs(region.out) == outputs(region.folder / "local")
        monkeypatch.setattr("snowmap.incremental.tasks.ThreadPoolExecutor", None)
        monkeypatch.setattr("snowmap.incremental.tasks._processes", None)
        cli("run", region.add(100).config, "--scheduler", address)
        monkeypatch.undo()
        with Client(address):
            seasons = snowmap.seasons(
                snowmap.fill_gaps(snowmap.open_ndsi(region.config), 40)
            ).compute()
    assert seasons.equals(snowmap.seasons(snowmap.fill_gaps(snowmap.open_ndsi(region.config), 40)))


def test_an_unreachable_scheduler_is_a_clear_error(region):
    assert "No Dask scheduler answers" in refusal(
        "map", region.add(0).settings(), "--scheduler", free_address()
    )


def test_a_missing_extra_names_its_install_command(region, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in refusal(
        "map", region.add(0).settings(), "--scheduler", free_address()
    )


def test_a_task_that_crashes_its_process_is_told_from_the_rest():
    runner = Runner(2)
    tasks = [
        Task(abs, (-1,), isolate=True),
        Task(os._exit, (1,), if_killed="crashed"),
        Task(abs, (-2,)),
    ]
    try:
        assert {result for _, result in runner.run("", tasks)} == {1, 2, "crashed"}
        with pytest.raises(SnowmapError, match="died"):
            list(runner.run("", [Task(os._exit, (1,), isolate=True)]))
    finally:
        runner.close()
