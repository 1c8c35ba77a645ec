"""What flows out of a cluster: events, logs, templates and metrics."""

import http.client
import resource
import selectors
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from catalogue import Figures, case, wide
from harness.checks import has, same, until
from harness.cluster import Agent
from harness.jobs import block
from machine import cpu_ms, memory_mb
from trial import STORED, Trial, fetch, group_of, settle, submit, task_of, timed

FROM_NOW = f"/v1/event/stream?topic=Job&index={2**62}"
REGISTERED = b'"JobRegistered"'
TELEMETRY = block("telemetry", prometheus_metrics=True, publish_allocation_metrics=True, publish_node_metrics=True)


@case("event_latency", "from a submission to its event, one at a time from Python", among="wide")
def event_latency(trial: Trial) -> Figures:
    server = trial.server()
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("GET", FROM_NOW)
    stream, jobs = connection.getresponse(), [trial.job(**STORED) for _ in range(501)]

    def see(number: int) -> None:
        submit(server, jobs[number])
        assert any(jobs[number]["ID"].encode() in line for line in stream), "the stream has ended"

    return {"p50_ms": trial.median_ms(see, len(jobs))}


def subscribe(server: Agent) -> socket.socket:
    reader = socket.create_connection(("127.0.0.1", server.port), 30)
    reader.sendall(f"GET {FROM_NOW} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    has(reader.recv(4096).decode(), "200 OK")
    return reader


def receive(readers: list[socket.socket], events: int, seconds: float) -> int:
    """Reads until each has had this many events or the time is up, and returns how many came in all."""
    selector, deadline = selectors.DefaultSelector(), time.monotonic() + seconds
    counts, tails = dict.fromkeys(readers, 0), dict.fromkeys(readers, b"")
    for reader in readers:
        selector.register(reader, selectors.EVENT_READ, reader)
    while selector.get_map() and time.monotonic() < deadline:
        for reader in (key.data for key, _ in selector.select(1)):
            piece = reader.recv(1 << 16)
            assert piece, "a stream has ended"
            text = tails[reader] + piece
            counts[reader] += text.count(REGISTERED)
            tails[reader] = text[1 - len(REGISTERED) :]
            if counts[reader] >= events:
                same(counts[reader], events)
                selector.unregister(reader)
    return sum(counts.values())


@wide("events", "{} readers of the event stream, and 50 jobs one after another", 100)
def events(trial: Trial, count: int) -> Figures:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = trial.server()
    jobs = [trial.job(**STORED) for _ in range(50)]
    memory = memory_mb(server)
    readers = [subscribe(server) for _ in range(count)]
    cpu, began = cpu_ms(), time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        submitted = pool.map(lambda job: submit(server, job), jobs)
        delivered = receive(readers, len(jobs), trial.limit)
        seconds = time.monotonic() - began
        same(len(list(submitted)), len(jobs))
    return {
        "deliveries_per_s": delivered / seconds,
        "cpu_us_per_delivery": 1e3 * (cpu_ms() - cpu) / delivered,
        "pss_kb_per_reader": (memory_mb(server) - memory) * 1024 / count,
    }


@wide("logs", "{} MB of log lines, written by a task and read through its server", 50)
def logs(trial: Trial, megabytes: int) -> Figures:
    server, _ = trial.pair()
    line, size = trial.random.randbytes(50).hex(), megabytes << 20
    job = trial.job("begun", f"yes {line} | head -c {size}; echo $EPOCHREALTIME ended >> {trial.journal}", Type="batch")
    task_of(job)["LogConfig"] = {"MaxFiles": megabytes // 10 + 2, "MaxFileSizeMB": 10}
    group_of(job)["EphemeralDisk"] = {"SizeMB": megabytes + 100}
    submit(server, job)
    (alloc,) = settle(server, job, "Complete")
    begun, ended = trial.ran_once(["begun", "ended"])

    def read() -> None:
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=trial.limit)
        connection.request("GET", f"/v1/client/fs/logs/{alloc}?task=main&type=stdout&plain=true")
        reply = connection.getresponse()
        same(sum(map(len, iter(lambda: reply.read(1 << 20), b""))), size)

    return {"written_mb_per_s": megabytes / (ended - begun), "read_mb_per_s": megabytes / timed(read)}


@wide("templates", "{} tasks whose templates read one variable, which changes", 20)
def templates(trial: Trial, count: int) -> Figures:
    server, client = trial.pair()
    job = trial.job("$NOMAD_ALLOC_ID", count=count)
    path = f"nomad/jobs/{job['ID']}"
    text = f'{{{{ with nomadVar "{path}" }}}}{{{{ .release }}}}{{{{ end }}}}'
    task_of(job)["Templates"] = [{"EmbeddedTmpl": text, "DestPath": "local/release", "ChangeMode": "noop"}]
    until(lambda: server.put(f"/v1/var/{path}", {"Items": {"release": "first"}}), "keyring")
    began = time.monotonic()
    submit(server, job)
    files = [client.folder / "data/alloc" / alloc / "main/local/release" for alloc in settle(server, job)]
    running = time.monotonic() - began

    def change(number: int) -> None:
        server.put(f"/v1/var/{path}", {"Items": {"release": f"v{number}"}})
        for file in files:
            until(lambda: file.read_text() == f"v{number}", "new file", trial.limit, 0.001)

    times = []
    for number in range(3):
        time.sleep(trial.period(0.5))  # Both programs limit how often they ask.
        times.append(timed(lambda: change(number)))
    return {"all_running_s": running, "all_rendered_ms": 1e3 * median(times)}


@wide("metrics", "Prometheus metrics of a client with {} tasks, and of a server with 30 times as many jobs", 10)
def metrics(trial: Trial, count: int) -> Figures:
    server, client = trial.pair(top=TELEMETRY)
    submit(server, job := trial.job(count=count))
    allocs, jobs = settle(server, job), trial.store(server, 30 * count)

    def scrape(agent: Agent, needle: str) -> float:
        path = "/v1/metrics?format=prometheus"
        until(lambda: needle.encode() in fetch(agent, path), f"metrics for {needle}", every=0.2)
        return trial.median_ms(lambda _: fetch(agent, path), 11)

    return {"client_ms": scrape(client, allocs[-1]), "server_ms": scrape(server, jobs[-1]["ID"])}
