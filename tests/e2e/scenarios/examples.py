"""What the README and configs/ offer a newcomer works."""

import os
import pty
import signal
import subprocess
from pathlib import Path

from harness.checks import becomes, fetch, has, same, stays, until
from harness.lab import Lab, scenario

CONFIGS = Path(__file__).resolve().parents[3] / "configs"


def leftovers(lab: Lab) -> list[str]:
    """The files in TMPDIR, and the processes that are neither this one nor the one that started it."""
    found = [path.name for path in lab.out.iterdir()]
    for folder in Path("/proc").glob("[0-9]*"):
        if int(folder.name) not in (1, os.getpid()):
            found.append(folder.name)
    return found


def demo(lab: Lab, **streams: object) -> subprocess.Popen:
    env = {**os.environ, "TMPDIR": str(lab.out), "NOMAD_NAMESPACE": "elsewhere"}
    return subprocess.Popen([CONFIGS / "demo/run", lab.binary], env=env, text=True, start_new_session=True, **streams)


@scenario
def demo_without_terminal(lab: Lab) -> None:
    """The demo loses a node and recovers, then exits 0 and leaves nothing behind."""
    process = demo(lab, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    before, _, after = process.communicate(timeout=120)[0].partition("Killing client-1")
    same(process.returncode, 0)
    same([before.count(f"] on client-{n}") for n in (1, 2)], [2, 2])
    same((after.count(" lost "), after.count("] on client-2")), (2, 4))
    becomes(lambda: leftovers(lab), [], 2)


@scenario
def demo_on_terminal(lab: Lab) -> None:
    """On a terminal the demo stays up until Ctrl-C."""
    screen, terminal = pty.openpty()
    process = demo(lab, stdin=terminal, stdout=terminal)
    os.close(terminal)
    shown = b""
    while b"job scale" not in shown:
        shown += os.read(screen, 4096)
    stays(process.poll, None, 0.5)
    has(fetch(14646, "/v1/jobs"), '"web"')
    os.killpg(process.pid, signal.SIGINT)
    same(process.wait(10), 0)
    becomes(lambda: leftovers(lab), [], 2)


@scenario
def dev_agent_runs_the_example(lab: Lab) -> None:
    """`agent -dev` runs what `job init` writes, with no settings, and takes its tasks with it."""
    agent = subprocess.Popen([lab.binary, "agent", "-dev"], env={**os.environ, "TMPDIR": str(lab.out)})

    def troupe(*words: str) -> str:
        return subprocess.check_output([lab.binary, *words], cwd=lab.folder, text=True, timeout=60)

    until(lambda: '"ready"' in fetch(4646, "/v1/nodes"), "node")
    troupe("job", "init")
    troupe("job", "init", "-short", "short.hcl")
    same(troupe("job", "run", "-output", "short.hcl"), troupe("job", "run", "-output", "example.nomad.hcl"))
    has(troupe("job", "run", "example.nomad.hcl"), "successful")
    has(troupe("alloc", "logs", "-job", "example"), "Hello from 127.0.0.1:")
    agent.send_signal(signal.SIGINT)
    agent.wait(30)
    becomes(lambda: leftovers(lab), [], 2)


@scenario
def dispatched_example(lab: Lab) -> None:
    """count-words does what its first lines say."""
    lab.up()
    lab.cli("job", "run", str(CONFIGS / "jobs/count-words.nomad.hcl"))
    child = lab.dispatch("count-words", "-meta", "owner=ann", payload="one two three\n")
    becomes(lambda: lab.states(child), ["complete"])
    same(lab.cli("alloc", "logs", "-job", child), "ann sent 3 words\n")
    has(lab.cli("alloc", "logs", "-job", "count-words", code=1), "name one of its children")
