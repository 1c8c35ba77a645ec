"""Past the limits of docs/limits.md a caller is refused, and below them served, whatever others do.

E2E_DISPATCHES=200000 and E2E_FLOOD_MB=20000 give the queue and the flood their full size.
"""

import contextlib
import http.client
import json
import os
import resource
import select
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from harness import cgroups
from harness.checks import becomes, has, same, throughout, until
from harness.cluster import Agent
from harness.jobs import QUICK_HEARTBEAT, block, group, job, task
from harness.lab import Lab, scenario

MIB = 1 << 20
DISPATCHES = int(os.environ.get("E2E_DISPATCHES", "400"))
FLOOD_MB = int(os.environ.get("E2E_FLOOD_MB", "500"))
# Seconds. It tells an answer from a hang, on cores that others use too.
PATIENCE = 120 if "ASAN_OPTIONS" in os.environ else 10


def up_capped(lab: Lab, megabytes: int) -> None:
    lab.up(0)
    if "ASAN_OPTIONS" not in os.environ:  # ASan's own memory is several times the agent's.
        cgroups.cap_memory(lab.folder.name, lab.api.process.pid, megabytes * MIB)


def status_field(pid: int, name: str, file: str = "status") -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"{name}:")[2].split()[0])


def survived(lab: Lab) -> None:
    same(lab.api.process.poll(), None)
    print(f"The agent's peak memory: {status_field(lab.api.process.pid, 'VmHWM') // 1024} MiB")


def ask(agent: Agent, line: str, *headers: str, window: int = 0, sender: int = 1) -> socket.socket:
    """Sends a request's head, and reads nothing."""
    caller = socket.socket()
    if window:
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    caller.settimeout(PATIENCE)
    caller.bind((f"127.0.0.{sender}", 0))
    caller.connect((agent.host, agent.port))
    caller.sendall("\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode())
    return caller


def reply_to(caller: socket.socket) -> http.client.HTTPResponse:
    reply = http.client.HTTPResponse(caller)
    reply.begin()
    return reply


@scenario
def blocking_queries(lab: Lab) -> None:
    """10,000 wait at once in 256 MiB, hold up nobody, and all hear of a change."""
    count = 10_000
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(most_files, count + 500),) * 2)
    up_capped(lab, 256)
    index = lab.api.put("/v1/var/news", {"Items": {"text": "old"}})["ModifyIndex"]
    callers = [ask(lab.api, f"GET /v1/var/news?index={index}") for _ in range(count)]
    until(lambda: len(os.listdir(f"/proc/{lab.api.process.pid}/fd")) > count, "room for all")

    lab.api.put("/v1/var/other", {"Items": {"text": "other"}}, seconds=PATIENCE)
    text = "new" * 2000
    began = time.monotonic()
    lab.api.put("/v1/var/news", {"Items": {"text": text}})
    for caller in callers:
        same(json.load(reply_to(caller))["Items"], {"text": text})
    print(f"All had heard after {time.monotonic() - began:.1f} s")
    survived(lab)


@scenario
def slow_and_stalled_readers(lab: Lab) -> None:
    """Replies that nobody reads would take more than its 768 MiB, asked directly or through a gateway."""
    up_capped(lab, 768)
    big = lab.api.put("/v1/jobs/parse", {"JobHCL": job("big", group(task(), count=0))})
    big["Meta"] = {f"key{number}": "x" * 100_000 for number in range(70)}
    lab.api.put("/v1/jobs", {"Job": big})

    def stall(agent: Agent) -> list[socket.socket]:
        callers: list[socket.socket] = []

        def add(count: int) -> list[http.client.HTTPResponse]:
            # A different query for each, so that they share no rendering.
            for _ in range(count):
                callers.append(ask(agent, f"GET /v1/job/big?caller={len(callers)}", window=4096))
            return [reply_to(caller) for caller in callers[-count:]]

        same({reply.status for reply in add(150)}, {200, 429})
        # That may leave room: the stalled are cut off in time, and a server refuses before its gateway is full.
        refusal = until(lambda: next((reply for reply in add(1) if reply.status == 429), None), "a refusal", 60)
        has(refusal.read().decode(), "waiting for their readers")
        same(agent.get("/v1/job/big/summary", seconds=PATIENCE)["JobID"], "big")
        return callers

    slow = reply_to(ask(lab.api, "GET /v1/job/big", window=65536))
    pieces = []

    def sip():
        pieces.append(slow.read(65536))
        time.sleep(0.25)

    # The stalled are cut off to make room, and the slow one is not.
    with throughout(sip):
        stalled = stall(lab.api)
        until(lambda: lab.status("/v1/job/big") == 200, "room for a reply", 60, 0.25)
    same(json.loads(b"".join(pieces) + slow.read())["Meta"], big["Meta"])
    for caller in stalled:
        caller.close()

    gateway = lab.add_gateway([lab.api])
    until(lambda: gateway.get("/v1/jobs"), "a gateway")
    for caller in stall(gateway):
        caller.close()
    becomes(lambda: gateway.request("GET", "/v1/job/big")[0], 200)
    survived(lab)


@scenario
def hostile_bodies(lab: Lab) -> None:
    """Bodies that are too large, too deep or too many are refused by name, in 768 MiB."""
    up_capped(lab, 768)

    def refused(path: str, body: bytes, status: int, *words: str) -> None:
        answer, _, text = lab.api.request("PUT", path, body, seconds=PATIENCE)
        same(answer, status)
        has(text.decode(), *words)

    def upload(caller: socket.socket, pieces: list[bytes]) -> socket.socket:
        with contextlib.suppress(ConnectionError):  # It may be refused on the way.
            for piece in pieces:
                caller.sendall(piece)
        return caller

    same(reply_to(ask(lab.api, "PUT /v1/jobs", f"Content-Length: {1 << 40}")).status, 413)
    chunks = [b"100000\r\n" + b" " * MIB + b"\r\n"] * 33
    same(reply_to(upload(ask(lab.api, "PUT /v1/jobs", "Transfer-Encoding: chunked"), chunks)).status, 413)
    same(reply_to(ask(lab.api, "GET /v1/jobs", "Padding: " + "x" * 70_000)).status, 431)

    in_config = b'{"Job":{"TaskGroups":[{"Tasks":[{"Config":{"a":'
    refused("/v1/jobs", in_config + b"[" * (30 * MIB), 400, "nested more than")
    refused("/v1/jobs", b'{"Unknown":' * (2 * MIB), 400, "nested more than")
    refused("/v1/jobs", b'{"Job":{"TaskGroups":[' + b"{}," * (10 * MIB), 400, "more than 200000 objects")
    refused("/v1/jobs", in_config + b"[" + b"0," * (15 * MIB), 400, "more than 1000000 elements")
    refused("/v1/jobs/parse", json.dumps({"JobHCL": "a = " + "[" * MIB}).encode(), 400, "nested")
    groups = '{"Job":{"TaskGroups":[' + "{}," * (5 * MIB) + "{}]}}"
    refused("/v1/jobs/parse", json.dumps({"JobHCL": groups}).encode(), 400, "more than 200000 objects")
    # The most that gets past the codec.
    refused("/v1/jobs", b'{"Job":{"TaskGroups":[{"Tasks":[' + b"{}," * 199_000 + b"{}]}]}}", 400, "larger than")

    def stall(senders) -> list[socket.socket]:
        """Each stops just short of its end, so the agent must keep all that it takes."""
        head = ("PUT /v1/jobs", f"Content-Length: {31 * MIB}")
        callers = [upload(ask(lab.api, *head, sender=each), [b" " * MIB] * 30) for each in senders]
        until(lambda: select.select(callers, [], [], 0)[0], "a refusal")
        same(reply_to(select.select(callers, [], [], 0)[0][0]).status, 429)
        return callers

    padded = json.dumps({"Items": {"a": "b"}}).encode() + b" " * (31 * MIB)
    stalled = stall([2] * 4)
    same(lab.status("/v1/var/padded", "PUT", padded), 200)  # One address cannot take all the room.
    stalled += stall(range(3, 30))
    lab.run(job("small", group(task(), count=0)))
    until(lambda: lab.status("/v1/var/padded", "PUT", padded) == 200, "room, once the stalled are cut off", 40, 2)
    survived(lab)


@scenario
def a_flooded_log(lab: Lab) -> None:
    """A task's output passes through nothing that it shares with the agent or with another task."""
    signal.alarm(180 + FLOOD_MB // 20)
    [client] = lab.up(server=QUICK_HEARTBEAT)
    agent = client.process.pid
    lab.run(job("flood", group(task("exec yes flood", block("logs", max_files=3, max_file_size=1)))))
    [flood] = lab.running("flood")
    [writer] = until(lambda: lab.processes("flood", "yes"), "the flood")
    shim = status_field(writer, "PPid")

    def neighbour(name: str) -> float:
        """Runs a task that logs far more than a pipe holds, and returns how long that took."""
        began = time.monotonic()
        lab.run(job(name, group(task("seq 200000")), type="batch"))
        until(lambda: lab.states(name) == ["complete"], "a neighbour's end", PATIENCE, 0.01)
        taken = time.monotonic() - began
        same(lab.cat(lab.allocs(name)[0], "alloc/logs/main.stdout.0").split(), [str(n + 1) for n in range(200_000)])
        return taken

    # Nor does a reader who follows the flood, and has stalled, hold anything up.
    follower = ask(client, f"GET /v1/client/fs/logs/{flood['ID']}?task=main&type=stdout&follow=true", window=4096)
    beside = [neighbour("beside")]
    read_before = status_field(agent, "rchar", "io")
    start = status_field(writer, "wchar", "io")
    until(lambda: status_field(writer, "wchar", "io") - start > FLOOD_MB * MIB, "output", 60 + FLOOD_MB / 20)
    assert status_field(agent, "rchar", "io") - read_before < FLOOD_MB * MIB / 10, "the agent reads the flood"
    beside.append(neighbour("later"))

    os.kill(shim, signal.SIGSTOP)
    alone = neighbour("while-stuck")
    logs = lab.get(f"/v1/client/fs/ls/{flood['ID']}?path=alloc/logs")
    assert sum(file["Size"] for file in logs) <= 4 * MIB, logs
    os.kill(shim, signal.SIGCONT)
    follower.close()
    same((lab.node(client)["Status"], lab.states("flood")), ("ready", ["running"]))
    print(f"A neighbour took {beside[0]:.2f} s and {beside[1]:.2f} s beside the flood, and {alone:.2f} s without")


def all_pages(agent: Agent, path: str) -> list[dict]:
    rows, token = [], ""
    while token is not None:
        _, headers, text = agent.request("GET", f"{path}&per_page=5000&next_token={quote(token, safe='')}")
        rows += json.loads(text)
        token = headers["X-Nomad-NextToken"]
    return rows


@scenario
def queued_dispatches(lab: Lab) -> None:
    """A full queue refuses more, outlasts a crash, and drains by priority through room for ten."""
    long_enough = 120 + DISPATCHES // 20
    signal.alarm(long_enough + 60)
    room, callers, priorities = 10, 8, (20, 80, 50, 35)
    lab.up(0, server=f"{QUICK_HEARTBEAT}max_pending_dispatches = {DISPATCHES}")
    client = lab.add_client(cpu=50 * room)
    lab.run(job("holder", group(task(), count=room), type="batch"))
    lab.running("holder", room)
    lab.run(job("work", block("parameterized"), group(task("true")), type="batch"))
    waits = []

    def probe():
        began = time.monotonic()
        lab.api.get("/v1/job/work/summary", seconds=PATIENCE)
        lab.api.put("/v1/var/probe", {"Items": {"at": str(began)}}, seconds=PATIENCE)
        waits.append(time.monotonic() - began)

    def dispatch_until_refused(_) -> dict[str, int]:
        connection, accepted = lab.api.connect(), {}
        while True:
            priority = priorities[len(accepted) % len(priorities)]
            connection.request("PUT", "/v1/job/work/dispatch", json.dumps({"Priority": priority}))
            reply = connection.getresponse()
            text = reply.read().decode()
            if reply.status == 200:
                accepted[json.loads(text)["DispatchedJobID"]] = priority
                continue
            same(reply.status, 429)
            if "max_pending_dispatches" in text:
                return accepted

    began = time.monotonic()
    with throughout(probe), ThreadPoolExecutor(callers) as pool:
        queued = {name: p for each in pool.map(dispatch_until_refused, range(callers)) for name, p in each.items()}
    same(len(queued), DISPATCHES)
    print(f"Queued in {time.monotonic() - began:.1f} s, {status_field(lab.api.process.pid, 'RssAnon') // 1024} MiB")

    same(lab.child_counts("work"), (DISPATCHES, 0, 0))
    lab.api.stop()
    lab.api.start()
    until(lambda: lab.status("/v1/job/work/dispatch", "PUT", {}) == 429, "a refusal")

    # The room comes free while the new leader is still waking the jobs.
    began = time.monotonic()
    with throughout(probe):
        lab.api.call("DELETE", "/v1/job/holder")
        becomes(lambda: lab.child_counts("work"), (0, 0, DISPATCHES), long_enough)
    print(f"Drained in {time.monotonic() - began:.1f} s. A read and a write took {max(waits):.3f} s at most")

    print(f"{len(os.listdir(client.folder / 'data/alloc'))} folders are left on the node")

    ran = [a for a in all_pages(lab.api, "/v1/allocations?task_states=false") if a["JobID"] != "holder"]
    same(sorted((a["JobID"], a["ClientStatus"]) for a in ran), sorted((name, "complete") for name in queued))
    order = [queued[a["JobID"]] for a in sorted(ran, key=lambda a: a["CreateIndex"])]
    # Jobs that are woken together may be placed in any order.
    misplaced = sum(got != due for got, due in zip(order, sorted(order, reverse=True), strict=True))
    print(f"{misplaced} did not run in their priority's turn")
    assert misplaced <= 2 * room * (len(priorities) - 1), order[:100]
    events = lab.get(f"/v1/node/{lab.node(client)['ID']}")["Events"]
    same([event["Message"] for event in events], ["Node registered"])
    same(lab.status("/v1/job/work/dispatch", "PUT", {}), 200)
