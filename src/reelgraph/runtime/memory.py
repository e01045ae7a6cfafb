"""The amount of free memory, which a container's limit may lower."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Linux has two versions of control groups. For the folder of each, this names the file with the
# limit, the file with the usage, and the statistics that count cached files, which can be freed.
_CONTROL_GROUPS = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def available(root: Path = Path("/")) -> int:
    """The bytes that this process can still take, within any container's limit."""
    import psutil

    return max(min([psutil.virtual_memory().available, *_free_under_limits(root)]), 0)


def _free_under_limits(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _CONTROL_GROUPS:
            continue
        limit, used, cached = _CONTROL_GROUPS[controller]
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            # A level may be hidden from this process, or hold "max", which means no limit.
            with suppress(OSError, ValueError):
                free = int((folder / limit).read_text()) - int((folder / used).read_text())
                stats = map(str.split, (folder / "memory.stat").read_text().splitlines())
                yield free + sum(int(size) for kind, size in stats if kind in cached)
