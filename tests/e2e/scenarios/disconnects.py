"""Nodes that fall silent or leave, with real clients and processes."""

import signal

from harness.checks import becomes, same
from harness.jobs import QUICK_HEARTBEAT, block, group, job, task
from harness.lab import Lab, scenario


@scenario
def interrupt_drains(lab: Lab) -> None:
    """With leave_on_interrupt and drain_on_shutdown, SIGINT moves work off before the exit."""
    lab.up(0)
    leaving = lab.add_client(client=block("drain_on_shutdown", deadline="10s"), top="leave_on_interrupt = true\n")
    lab.run(job("web", group(task())))
    lab.running("web")
    staying = lab.add_client()
    leaving.stop(signal.SIGINT)
    same(leaving.process.returncode, 0)
    same([a["NodeName"] for a in lab.running("web")], [staying.name])
    lab.pids("web", 1)


@scenario
def original_is_kept(lab: Lab) -> None:
    """A task on a silent node is replaced, and takes its slot back when the node returns."""
    [silent] = lab.up(server=QUICK_HEARTBEAT)
    lab.run(job("web", group(block("disconnect", lost_after="1m", reconcile="keep_original"), task())))
    lab.running("web")
    pids = lab.pids("web", 1)
    lab.add_client()
    silent.process.send_signal(signal.SIGSTOP)
    becomes(lambda: lab.states("web"), ["running", "unknown"])
    silent.process.send_signal(signal.SIGCONT)
    becomes(lambda: lab.states("web"), ["complete", "running"])
    same(lab.pids("web", 1), pids)


@scenario
def client_stops_its_own(lab: Lab) -> None:
    """With stop_on_client_after, a client that has lost its server ends the task itself."""
    lab.up(server=QUICK_HEARTBEAT)
    lab.run(job("web", group(block("disconnect", stop_on_client_after="2s"), task())))
    lab.running("web")
    lab.pids("web", 1)
    lab.api.stop()
    lab.pids("web", 0)
    lab.api.start()
    becomes(lambda: lab.states("web"), ["lost", "running"])
