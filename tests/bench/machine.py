"""What the processes of a case cost. Its process table holds no others."""

import os
import time
from contextlib import suppress
from pathlib import Path

from harness.cluster import Agent


def processes() -> dict[int, list[str]]:
    """The name, then the later fields of /proc/PID/stat, of every process but this one."""
    table = {}
    for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - {os.getpid()}:
        with suppress(OSError):
            name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
            table[pid] = [name, *rest.split()]
    return table


def sleepers() -> set[int]:
    """The tasks that only sleep."""
    return {pid for pid, stat in processes().items() if stat[0] == "sleep" and stat[1] != "Z"}


def cpu_ms() -> float:
    """CPU used so far by agents, their helpers and their tasks, ended ones too."""
    total = 0.0
    for pid, stat in processes().items():
        with suppress(OSError):
            own = time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(pid) gives.
            total += own + (int(stat[14]) + int(stat[15])) / os.sysconf("SC_CLK_TCK")
    return total * 1e3


def idle_cpu_percent(seconds: float) -> float:
    before = cpu_ms()
    time.sleep(seconds)
    return (cpu_ms() - before) / seconds / 10


def memory_mb(agent: Agent | None = None) -> float:
    """The proportional set size of an agent and its descendants, or else of every process. Never of the tasks."""
    table, total = processes(), 0
    pids = [agent.process.pid] if agent else list(table.keys() - {1})
    for parent in pids if agent else ():  # Grows while it is walked.
        pids += [pid for pid, stat in table.items() if int(stat[2]) == parent]
    for pid in set(pids) - sleepers():
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return total / 1024
