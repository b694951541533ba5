import pytest

from snowmap.incremental import Runner, machine


@pytest.mark.parametrize(
    ("groups", "limits", "workers"),
    [
        ("0::/", {}, 16),
        ("0::/", {"memory.max": "2200000000\n"}, 3),
        ("0::/job/step", {"job/step/memory.max": "max\n", "job/memory.max": "1500000000"}, 2),
        ("4:memory:/slurm/job\n1:cpu:/", {"memory/slurm/job/memory.limit_in_bytes": "1000"}, 1),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, 16),
    ],
)
def test_workers_fit_a_containers_memory(tmp_path, monkeypatch, groups, limits, workers):
    for name, text in {"own": groups, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    assert (Runner().workers, Runner(5).workers) == (workers, 5)


def test_workers_follow_lokys_count_of_usable_cores(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert Runner().workers == 1
