"""Reaching a running task through any agent: exec, files, logs, signals and stats."""

import fcntl
import hashlib
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, has, lines, same, stays
from harness.jobs import IDLE, block, group, job, task, wait_for
from harness.lab import Lab, scenario


def far_from_the_task(lab: Lab, *inner: str, script: str = IDLE) -> tuple[str, list]:
    """Runs a task, and returns its allocation with the agents one, no and two hops from it."""
    [holder] = lab.up()
    other = lab.add_client(datacenter="dc2")
    lab.run(job("web", group(task(script, block("env", COLOUR="teal"), *inner)), datacenters=["dc1"]))
    return lab.running("web")[0]["ID"], [lab.api, holder, other]


class Terminal:
    """The CLI on a pseudo-terminal of its own."""

    def __init__(self, lab: Lab, *words: str) -> None:
        self.master, self.slave = pty.openpty()
        self.resize(24, 80)
        self.modes = termios.tcgetattr(self.slave)
        self.seen = ""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", lab.cli_binary, *words],
            env={**os.environ, "NOMAD_ADDR": lab.api.address},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
        )

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def shows(self, text: str) -> None:
        deadline = time.monotonic() + 20
        while text not in self.seen:
            assert select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0], self.seen
            self.seen += os.read(self.master, 4096).decode()
        self.seen = self.seen.partition(text)[2]

    def ends(self) -> int:
        code = self.process.wait(timeout=20)
        same(termios.tcgetattr(self.slave), self.modes)
        return code


@scenario
def exec_through_any_agent(lab: Lab) -> None:
    """Input, both outputs and the exit code pass whole, and a refusal says why."""
    alloc, agents = far_from_the_task(lab)
    run = ("alloc", "exec", "-t=false", alloc[:8])
    bulk = "".join(f"{n:099}\n" for n in range(30_000))
    for via in agents:
        same(lab.cli(*run, "/bin/sh", "-c", "echo $COLOUR", via=via), "teal\n")
        same(lab.cli(*run, "/bin/sh", "-c", "echo bad >&2; exit 42", code=42, via=via), "bad\n")
        same(
            hashlib.md5(lab.cli(*run, "cat", stdin=bulk, via=via).encode()).digest(),
            hashlib.md5(bulk.encode()).digest(),
        )
        has(lab.cli(*run, "no-such-program", code=1, via=via), "no-such-program")
    same(lab.cli("alloc", "exec", "-i=false", "-t=false", "-job", "web", "cat", stdin="unread"), "")
    has(lab.cli(*run, "x" * 200, code=1), "x" * 200)
    lab.cli(*run, "/bin/sh", "-c", "kill -9 $$", code=137)
    has(lab.cli("alloc", "exec", "-t=false", "-task", "other", alloc, "true", code=1), "other")


@scenario
def exec_on_a_terminal(lab: Lab) -> None:
    """Keys arrive raw, sizes follow the window, and the terminal is left as it was found."""
    alloc, _ = far_from_the_task(lab)
    shell = ("alloc", "exec", alloc, "env", "PS1=ready>", "/bin/sh", "-i")
    screen = Terminal(lab, *shell)
    screen.shows("ready>")
    screen.type("stty size\r")
    screen.shows("24 80")
    screen.resize(50, 132)
    screen.type("until stty size | grep 132; do sleep 0.1; done\r")
    screen.shows("50 132")
    screen.type("sleep 500\r")
    lab.pids("web", 2)
    screen.type("\x03")
    lab.pids("web", 1)
    screen.type("printf '\\033[2J'; exit 7\r")
    screen.shows("\x1b[2J")
    same(screen.ends(), 7)

    screen = Terminal(lab, *shell)
    screen.shows("ready>")
    screen.type("sleep 500\r")
    lab.pids("web", 2)
    screen.type("~.")
    screen.ends()
    lab.pids("web", 1)


@scenario
def exec_ends_with_its_caller(lab: Lab) -> None:
    """A command that reads nothing holds its caller back, and ends when that is killed."""
    alloc, agents = far_from_the_task(lab)
    caller = lab.spawn("alloc", "exec", "-t=false", alloc, "sleep", "500", via=agents[2])
    lab.pids("web", 2)
    os.set_blocking(caller.stdin.fileno(), False)
    sent = 0
    while select.select([], [caller.stdin], [], 1)[1]:
        sent += os.write(caller.stdin.fileno(), b"x" * 65536)
        assert sent < 128 << 20, "the input is buffered without bound"
    caller.kill()
    becomes(lambda: len(lab.processes("web")), 1)


@scenario
def exec_is_guarded(lab: Lab) -> None:
    """disable_remote_exec holds, and neither a web page nor a plain request can run a command."""
    lab.up(client="disable_remote_exec = true")
    lab.add_client(datacenter="dc2")
    for name, datacenter in (("closed", "dc1"), ("open", "dc2")):
        lab.run(job(name, group(task()), datacenters=[datacenter]))
    mark = lab.out / "ran"
    [closed], [opened] = lab.running("closed"), lab.running("open")
    has(lab.cli("alloc", "exec", "-t=false", closed["ID"], "touch", str(mark), code=1), "disable_remote_exec")
    path = f'/v1/client/allocation/{opened["ID"]}/exec?task=main&command=["touch","{mark}"]'
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    same(lab.status(path), 400)
    same(lab.api.request("GET", path, headers={**upgrade, "Origin": "http://example.com"})[0], 403)
    same(lab.api.request("GET", path, headers={**upgrade, "Host": "example.com"})[0], 403)
    same(lab.api.request("GET", path.replace("[", ""), headers=upgrade)[0], 400)
    stays(mark.exists, False, 0.3)
    same(lab.api.request("GET", path, headers=upgrade)[0], 101)


@scenario
def files_logs_and_signals_through_any_agent(lab: Lab) -> None:
    """Rotated logs read as one and can be followed; files, stats, signals and restarts arrive."""
    log = lab.out / "log"
    script = (
        f"echo hello > local/note; echo hush > secrets/key; trap 'echo usr1 >> {log}' USR1; echo start >> {log};"
        f"seq -f %099g 25000; {wait_for(lab.out / 'go')}; echo last; while :; do sleep 0.1; done"
    )
    alloc, agents = far_from_the_task(lab, block("logs", max_files=2, max_file_size=1), script=script)
    tail = ("alloc", "logs", "-stdout", "-tail", "-c", "6")
    becomes(lambda: lab.cli(*tail, alloc), "25000\n")
    followers = [lab.spawn(*tail, "-f", alloc, via=via) for via in agents]
    for via, follower in zip(agents, followers, strict=True):
        same(follower.stdout.readline(), "25000\n")
        kept = [int(line) for line in lab.cli("alloc", "logs", "-stdout", alloc, via=via).splitlines()[1:]]
        assert 1 < kept[0] < 15_000 and kept == list(range(kept[0], 25_001)), "lines are missing or out of order"
        same(lab.cli("alloc", "fs", alloc, "main/local/note", via=via), "hello\n")
        same(via.request("GET", f"/v1/client/fs/cat/{alloc}?path=main/secrets/key")[0], 403)
        assert via.get(f"/v1/client/allocation/{alloc}/stats")["ResourceUsage"]["MemoryStats"]["RSS"] > 0
    (lab.out / "go").touch()
    for follower in followers:
        same(follower.stdout.readline(), "last\n")
        follower.send_signal(signal.SIGKILL)
    far = agents[2]
    lab.cli("alloc", "signal", "-s", "SIGUSR1", alloc, via=far)
    becomes(lambda: lines(log), ["start", "usr1"])
    lab.cli("alloc", "restart", alloc, via=far)
    becomes(lambda: lines(log), ["start", "usr1", "start"])
    lab.cli("alloc", "stop", "-detach", alloc, via=far)
    becomes(lambda: lab.states("web"), ["complete", "running"])


@scenario
def a_request_waits_for_a_node_that_is_restarting(lab: Lab) -> None:
    """It is answered if the node is back within a second, and refused if it is not."""
    [client] = lab.up()
    path = f"/v1/client/metadata?node_id={lab.node(client)['ID']}"
    client.stop()
    becomes(lambda: b"is not connected" in lab.api.request("GET", path)[2], True)

    def ask_during_a_start() -> int:
        client.stop()
        with ThreadPoolExecutor(1) as pool:
            status = pool.submit(lab.status, path)
            time.sleep(0.05)
            client.start()
            return status.result()

    becomes(ask_during_a_start, 200)
