"""How many workers this machine can run, within any limits of its container or batch job."""

from contextlib import suppress
from pathlib import Path

WORKER_BYTES = 700_000_000  # filling needs the most
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_workers() -> int:
    from loky import cpu_count  # it respects CPU affinity and quotas

    return max(1, min([cpu_count(), *(limit // WORKER_BYTES for limit in _memory_limits())]))


def _memory_limits() -> list[int]:
    """The memory limits of this process's Linux control groups, and of their parents."""
    if not _OWN_GROUPS.exists():
        return []
    limits = []
    for line in _OWN_GROUPS.read_text().splitlines():
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group in (own, *own.parents):
            for name in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # there is none, or it is "max"
                    limits.append(int((_GROUPS / name).read_text()))
    return limits
