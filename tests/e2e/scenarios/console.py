"""The actor console in a real terminal, and the same for scripts."""

import json
import re
import signal
import socket
import unicodedata
import uuid
from pathlib import Path
from urllib.parse import quote

from harness.checks import becomes, has, lines, same, until
from harness.jobs import QUICK_HEARTBEAT, block, constraint, group, job, task
from harness.lab import Lab, scenario
from harness.tmux import Terminal

NO_DEPLOYMENT = block("update", max_parallel=0)
COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-6][;m]")


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def restarts(lab: Lab, path: str) -> int:
    return int(lab.get(f"/v1/actor?path={quote(path)}")["Restarts"])


@scenario
def node_loss(lab: Lab) -> None:
    """An operator watches a silent node become lost allocations, an evaluation and replacements."""
    [doomed] = lab.up(server=QUICK_HEARTBEAT)
    lab.run(job("web", group(task(), count=2), NO_DEPLOYMENT))
    old = lab.running("web", 2)[0]["ID"][:8]
    spare = lab.add_client()
    console = Terminal(lab, "console", f"-address={spare.address}")
    console.shows("leader server0", "jobs", "web", "nodes", doomed.name, "no warnings", without=old)

    console.press("/", doomed.name, "Enter")
    console.shows("1 found", f"node {doomed.name} waits for nothing")
    console.press("Escape")
    console.shows(spare.name)
    console.press("Space")
    console.shows(f"alloc web.app[0] {old}")
    console.press("t")
    console.shows(f"trace of node {doomed.name}", "heartbeat", "live")

    lab.power_off(doomed)
    lab.running("web", 2)
    console.resize(100, 60)
    text = console.shows("ready → down", f"{old}: notice  running → lost", f"on {spare.name} to replace {old}")
    story = ["ready → down", "running → lost", "job web: news", "evaluation web", "placer: request", "placed web.app"]
    same(sorted(story, key=text.index), story)

    console.resize(80, 24)
    console.press("Escape", "w")
    console.shows(f"why node {doomed.name}", "heartbeat")
    console.press("Enter")
    console.shows("Recent messages", "→ down")
    console.press("O")
    console.shows("client/", doomed.name, "down", without="Recent")
    console.press("4")
    console.shows("Choose whose actors", spare.name)
    console.press("G", "Enter")
    console.shows(f"client {spare.name}", "allocation-runners", "web.app[1]")
    console.press("G", "Right")
    console.shows("task-runner web.app[1]/main")
    console.press("G", "Enter")
    console.shows("→ running", "J job", "N node")
    console.press("J")
    console.shows("leader/job/default/web")
    console.press("A")
    console.shows("job web 3 found", "alloc web.app[1]")
    console.press("q")
    console.shows("exit code 0")


@scenario
def table_and_restarts(lab: Lab) -> None:
    """The table sorts and resizes, restarts need a yes, and a loop of them is a warning."""
    lab.up()
    lab.run(job("web", group(task()), NO_DEPLOYMENT))
    lab.run(job("stuck", group(task()), constraint("attr.kernel.name", "plan9"), NO_DEPLOYMENT))
    lab.running("web")
    console = Terminal(lab, "console")
    console.shows("stuck")
    console.press("2")
    console.shows("▼MSG/S", "alloc web.app[0]", without="QUEUED")
    assert COLOUR.search(console.screen(styles=True))
    console.press("s", "s", "s")
    console.shows("▼WAIT", ">job stuck", "for a node that fits")
    console.resize(150, 30)
    same(len(console.shows("QUEUED", "? help").splitlines()), 30)
    console.resize(50, 10)
    console.shows(">job stuck", "? help", without="BUSY")
    console.resize(80, 24)
    console.press("w")
    console.shows("why job stuck", "plan9")
    console.press("Escape", "?")
    console.shows("the supervision tree", "quit")
    console.press("?", "r")
    console.shows("Restart job stuck? [y/N]")
    console.press("n")
    console.shows("Nothing was restarted")
    path = "leader/job/default/stuck"
    same(restarts(lab, path), 0)
    usual = lab.get(f"/v1/actor?path={quote(path)}")["State"]
    for count in (1, 2, 3):
        console.press("r", "y")
        becomes(lambda: restarts(lab, path), count)
        # Restarting one that is still down would only cut its back-off short.
        becomes(lambda: lab.get(f"/v1/actor?path={quote(path)}")["State"], usual)
    console.shows("! job stuck keeps restarting", "1 warning")
    console.press("3")
    console.shows("after 3 failures in a row: killed on request", without="web")
    console.press("Enter")
    console.shows("Last exit", "killed on request", "→ crashed")

    # A frozen agent answers nothing, and the keys still do.
    lab.api.process.send_signal(signal.SIGSTOP)
    console.shows("No answer for")
    console.press("?")
    console.shows("the supervision tree")
    console.press("q")
    console.shows("exit code 0")
    lab.api.process.send_signal(signal.SIGCONT)


@scenario
def plain_and_read_only(lab: Lab) -> None:
    """NO_COLOR and -read-only hold, and odd names stay text and keep the columns straight."""
    lab.up()
    for name in ("plain", "日本語", r"re\u202ed"):
        lab.run(job(name, group(task()), NO_DEPLOYMENT))
    becomes(lambda: [j["Status"] for j in lab.get("/v1/jobs")], ["running"] * 3)
    console = Terminal(lab, "console", "-read-only", env={"NO_COLOR": "1"})
    text = console.shows("read-only", "日本語", r"re\u202ed", without="r restart")
    same(len({columns(row.partition("running")[0]) for row in text.splitlines() if "running" in row}), 1)
    # A job's names cannot hold an escape code, but a node names itself.
    node = lab.get(f"/v1/node/{lab.get('/v1/nodes')[0]['ID']}")
    odd = json.dumps([{**node, "ID": str(uuid.uuid4()), "Name": "\x1b[31mred"}])
    lab.spawn("node", "simulate", f"-servers={lab.api.rpc}", f"-nodes={lab.file(odd, '.json')}")
    console.shows(r"\x1b[31mred")
    assert not COLOUR.search(console.screen(styles=True))
    has(lab.cli("actor", "list"), r"\x1b[31mred")
    console.press("/", "日本", "Enter")
    console.shows("job 日本語 waits for nothing", without="plain")
    console.press("r", "y", "r")
    console.shows("This console is read-only")
    same(restarts(lab, "leader/job/default/日本語"), 0)
    Terminal(lab, "console", env={"LC_ALL": "C"}).shows("|-plain", "???")
    Terminal(lab, "console", env={"NOMAD_ADDR": "http://127.0.0.1:1"}).shows("No agent answers", "exit code 1")
    has(lab.cli("console", code=1), "needs a terminal")


@scenario
def for_scripts(lab: Lab) -> None:
    """Any agent lists, describes, traces and restarts any actor, and no secret shows."""
    first, second = lab.up(2)
    secret = "hunter2-of-the-task"
    spec = job("web", group(task("exec sleep 600", block("env", PASSWORD=secret)), count=6), type="service")
    tracer = lab.spawn("actor", "trace", "-limit=12", "leader/job/default/web", via=first)
    assert tracer.stderr
    has(tracer.stderr.readline(), "Tracing")
    lab.run(spec)
    allocs = lab.running("web", 6)
    pids = lab.pids("web", 6)
    traced = tracer.communicate(timeout=30)[0]
    has(traced, "job web: submit", "stored version 0 of web", "from #1", "placer: request")
    same((tracer.returncode, traced.count("  #")), (0, 12))

    listed, token = [], ""
    while True:
        _, headers, body = second.request("GET", f"/v1/actors?kind=allocation&per_page=4&next_token={token}")
        listed += [actor["ID"] for actor in json.loads(body)]
        if not (token := headers["X-Nomad-NextToken"]):
            break
    same(listed, sorted(a["ID"] for a in allocs))
    same([(a["Kind"], a["ID"]) for a in lab.get("/v1/actors?prefix=we")], [("job", "web")])
    node = allocs[0]["NodeID"]
    here = [a for a in allocs if a["NodeID"] == node]
    same(len(lab.get(f"/v1/actors?parent=leader/node/{node}")), len(here))

    for via in (lab.api, first, second):
        actors = via.get("/v1/actors") + via.get(f"/v1/actors?node={node}")
        same(sum(a["Kind"] == "task-runner" for a in actors), len(here))
        described = [via.get(f"/v1/actor?path={quote(a['Path'])}") for a in actors]
        assert secret not in json.dumps(described) + traced
    for actor in actors:
        second.put(f"/v1/actor/restart?path={quote(actor['Path'])}")
        becomes(lambda path=actor["Path"]: restarts(lab, path), 1)
    same(lab.pids("web", 6), pids)

    has(lab.cli("actor", "list", "-sort=restarts", "-job=web"), "leader/job/default/web", "web.app[5]")
    has(lab.cli("actor", "list", "-self", "-kind=client", via=first), "connected")
    has(lab.cli("actor", "status", allocs[0]["ID"][:8]), "killed on request", f"leader/node/{node}", "crashed")
    has(lab.cli("actor", "status", "web.app", code=1), "matches several")
    has(lab.cli("actor", "restart", "web", stdin="n\n"), "Nothing was restarted")
    has(lab.cli("actor", "restart", "-yes", first.name), f"Told node {first.name} to restart")
    has(lab.cli("actor", "list", "-kind=jbo", code=1), "jbo", "job, evaluation")
    for path, status in (("leader/job/default/none", 404), ("client/none", 404), ("leader/job", 400), ("x", 400)):
        same((path, lab.status(f"/v1/actor/restart?path={path}", "PUT")), (path, status))


@scenario
def watchers_are_bounded(lab: Lab) -> None:
    """An agent has only so many traces on, and takes back the places of readers that leave."""
    lab.up(0)

    def watch() -> tuple[socket.socket, bytes]:
        reader = socket.create_connection(("127.0.0.1", lab.api.port))
        reader.sendall(b"GET /v1/actor/trace?path=leader HTTP/1.0\r\n\r\n")
        return reader, reader.recv(12)[9:]

    readers = [watch() for _ in range(17)]
    same([status for _, status in readers], [b"200"] * 16 + [b"429"])
    readers[0][0].close()
    until(lambda: watch()[1] == b"200", "free place")
    lab.api.stop(signal.SIGTERM)
    same(
        (lab.api.process.returncode, [line for line in lines(lab.api.folder / "agent.log") if "ERROR" in line]), (0, [])
    )


@scenario
def slow_watcher_is_cut_off(lab: Lab) -> None:
    """A reader that stops while thousands of allocations start is told that it fell behind."""
    # This network's own setting, so that the kernel does not take the backlog itself.
    Path("/proc/sys/net/ipv4/tcp_wmem").write_text("4096 4096 4096")
    lab.up(0)
    lab.spawn("node", "simulate", f"-servers={lab.api.rpc}", "-count=60")
    reader = socket.socket()
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    reader.connect(("127.0.0.1", lab.api.port))
    reader.sendall(b"GET /v1/actor/trace?path=leader&limit=1000000 HTTP/1.0\r\n\r\n")
    lab.run(job("many", group(task(cpu=20, memory=32), count=6000), NO_DEPLOYMENT))
    becomes(lambda: lab.counts("many"), {"Running": 6000}, 25)
    reader.settimeout(60)
    same(reader.makefile().read().splitlines()[-1], '{"End":"its reader could not keep up"}')
