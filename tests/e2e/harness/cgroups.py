"""The cgroups that a cluster's clients make, all beneath a parent of its own."""

import contextlib
import os
import signal
from pathlib import Path

from harness.checks import until

TOP = Path("/sys/fs/cgroup")


def beneath(parent: str) -> list[Path]:
    """The parent and all within it, in every hierarchy, the innermost first."""
    tops = {top.resolve() for top in [*TOP.glob(parent), *TOP.glob(f"*/{parent}")]}
    return [Path(folder) for top in tops for folder, _, _ in os.walk(top, topdown=False)]


def remove(parent: str) -> None:
    """Also kills the tasks that are left in them."""

    def attempt() -> bool:
        for folder in beneath(parent):
            for pid in map(int, (folder / "cgroup.procs").read_text().split()):
                with contextlib.suppress(ProcessLookupError):
                    if pid > 0:
                        os.kill(pid, signal.SIGKILL)
            folder.rmdir()
        return True

    until(attempt, f"removal of the cgroup {parent}", every=0.01)


def cap_memory(name: str, pid: int, most: int) -> None:
    """Moves a process into a new cgroup, where the kernel kills it if it takes more than `most` bytes."""
    if (TOP / "cgroup.controllers").exists():
        folder, limits = TOP / name, {"memory.max": most, "memory.swap.max": 0}
    else:
        folder, limits = TOP / "memory" / name, {"memory.limit_in_bytes": most, "memory.swappiness": 0}
    folder.mkdir()
    for file, value in (limits | {"cgroup.procs": pid}).items():
        if "swap" not in file or (folder / file).exists():
            (folder / file).write_text(str(value))
