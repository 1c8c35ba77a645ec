"""An agent's wall clock is set forward and back, by libfaketime. The machine's own is never touched."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from harness.checks import becomes, same, stays, until
from harness.cluster import Agent
from harness.jobs import QUICK_HEARTBEAT, block, group, job, task
from harness.lab import Lab, scenario

HOUR = 3600
LONGER_THAN_A_HEARTBEAT = 5  # Seconds. QUICK_HEARTBEAT allows 4.


class Clock:
    """The wall clock of the agent that `start` starts."""

    def __init__(self, lab: Lab, start: Callable[[], Agent]):
        [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self.file = lab.folder / f"clock{len(lab.agents)}"
        self.write(0)
        loader, source = self.file.with_suffix(".so"), Path(__file__).parent.parent / "fixtures/late_faketime.c"
        subprocess.run(["cc", "-shared", "-fPIC", f'-DLIBFAKETIME="{library}"', "-o", loader, source], check=True)
        self.variables = {
            "LD_PRELOAD": str(loader),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_CACHE_DURATION": "1",
        }
        with mock.patch.dict(os.environ, self.variables):
            self.agent = start()

    def write(self, offset: int):
        self.file.with_suffix(".new").write_text(f"{offset:+}\n")
        self.file.with_suffix(".new").replace(self.file)

    def set(self, offset: int, read: Callable[[], int]):
        """Waits until the agent's time, which `read` gives in nanoseconds, has followed."""
        self.write(offset)
        becomes(lambda: abs(read() / 1e9 - time.time() - offset) < 3, True)

    def restart(self):
        self.agent.stop()
        with mock.patch.dict(os.environ, self.variables):
            self.agent.start()


def server_time(lab: Lab) -> int:
    return lab.api.put("/v1/var/tick", {"Items": {"at": str(time.monotonic())}})["ModifyTime"]


def node_events(lab: Lab, client: Agent) -> list[str]:
    return [event["Message"] for event in lab.get(f"/v1/node/{lab.node(client)['ID']}")["Events"]]


@scenario
def no_launch_is_doubled(lab: Lab) -> None:
    """An instant that comes round again launches nothing, and an hour that is skipped launches once."""
    clock = Clock(lab, lab.add_server)
    lab.api = clock.agent
    lab.run(job("tick", block("periodic", cron="* * * * * * *"), group(task(), count=0), type="batch"))

    def instants():
        return sorted(int(child["ID"].rpartition("-")[2]) for child in lab.children("tick"))

    def launched():
        return sum(lab.child_counts("tick"))

    until(lambda: launched() >= 3, "launches")
    clock.set(-4, lambda: server_time(lab))
    latest = instants()[-1]
    # With the children collected, only the parent's record knows what it has launched.
    lab.collect(lambda: [each for each in instants() if each <= latest], [])
    clock.restart()
    until(lambda: instants(), "launches once the clock has caught up")
    assert instants()[0] > latest, (instants(), latest)

    before, began = launched(), time.monotonic()
    clock.set(HOUR, lambda: server_time(lab))
    until(lambda: instants()[-1] > latest + HOUR, "launches at the new time")
    assert launched() - before <= time.monotonic() - began + 3, "it made up for the hour that it skipped"

    clock.set(0, lambda: server_time(lab))
    stays(launched, launched(), 3)


@scenario
def servers_keep_their_nodes(lab: Lab) -> None:
    """A step of the server's clock marks no live node down, and hides no dead one."""
    clock = Clock(lab, lambda: lab.add_server(server=QUICK_HEARTBEAT))
    lab.api = clock.agent
    client = lab.add_client()
    lab.run(job("web", group(task())))
    lab.running("web")
    pids = lab.pids("web", 1)
    for offset in (HOUR, -HOUR):
        clock.set(offset, lambda: server_time(lab))
        stays(lambda: node_events(lab, client), ["Node registered"], LONGER_THAN_A_HEARTBEAT)
    same((lab.states("web"), lab.pids("web", 1)), (["running"], pids))

    client.stop()
    clock.set(-2 * HOUR, lambda: server_time(lab))
    becomes(lambda: lab.node(client)["Status"], "down")


@scenario
def clients_keep_their_tasks(lab: Lab) -> None:
    """A step of a client's clock is not taken for a silence, by the server or by the client itself."""
    lab.up(0, server=QUICK_HEARTBEAT)
    clock = Clock(lab, lab.add_client)
    client = clock.agent
    lab.run(job("web", group(block("disconnect", stop_on_client_after="8s"), task())))
    lab.running("web")
    pids = lab.pids("web", 1)

    def client_time():
        return client.get("/v1/client/stats")["Timestamp"]

    for offset in (HOUR, -HOUR):
        clock.set(offset, client_time)
        stays(lambda: node_events(lab, client), ["Node registered"], LONGER_THAN_A_HEARTBEAT)
        same((lab.states("web"), lab.pids("web", 1)), (["running"], pids))

    lab.api.stop()
    clock.write(-2 * HOUR)
    lab.pids("web", 0)


@scenario
def a_suspend_is_a_silence(lab: Lab) -> None:
    """A client that wakes after an hour, still cut off, stops what may not outlast ten minutes of that."""
    lab.up(0, server=QUICK_HEARTBEAT)
    with mock.patch.dict(os.environ, STEPS_ARE_SUSPENDS="1"):
        clock = Clock(lab, lab.add_client)
    lab.run(job("web", group(block("disconnect", stop_on_client_after="10m"), task())))
    lab.pids("web", 1)
    lab.api.process.send_signal(signal.SIGSTOP)
    clock.write(HOUR)
    lab.pids("web", 0)
    lab.api.stop()
