"""Three servers and four clients under steady work and random faults, to see what grows.

SOAK_MINUTES and SOAK_SEED in the environment make a longer or another run.
"""

import contextlib
import http.client
import itertools
import os
import random
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from faults.nemesis import ended

from harness.checks import ApiError, becomes, lines, same, until
from harness.cluster import Agent
from harness.jobs import IDLE, NO_RETRY, block, group, job, port, task, update
from harness.lab import Lab, scenario

TIMERS = 'min_heartbeat_ttl = "2s"\nheartbeat_grace = "4s"\nfailover_heartbeat_ttl = "10s"\n' + "".join(
    f'{kind}_gc_threshold = "5s"\n' for kind in ("job", "eval", "batch_eval", "deployment")
)
# What a figure may gain from the middle third of a run to the last: a tenth, and this much noise.
NOISE = {"memory MB": 4, "disk MB": 2, "descriptors": 10, "actors": 40}
JUDGED_MINUTES = 10  # A shorter run is still filling its buffers.


def web(release: int) -> str:
    text = '{{ with nomadVar "nomad/jobs/web" }}{{ .release }}{{ end }}'
    main = task(
        f"echo started; {IDLE}",
        block("env", RELEASE=str(release)),
        block("template", data=text, destination="local/release", change_mode="noop"),
    )
    service = block("service", name="web", port="http", provider="nomad")
    migrate = block("migrate", health_check="task_states", min_healthy_time="100ms", max_parallel=2)
    return job("web", group(update(max_parallel=2), migrate, port(), service, main, count=6))


def footprint(agent: Agent) -> dict[str, float]:
    process = Path(f"/proc/{agent.process.pid}")
    # Folders come and go while du walks them, which it reports as failure.
    disk = subprocess.run(["du", "-sxk", agent.folder / "data"], capture_output=True, text=True, check=False)
    return {
        "memory MB": int((process / "status").read_text().partition("RssAnon:")[2].split()[0]) / 1024,
        "disk MB": int(disk.stdout.split()[0]) / 1024,
        "descriptors": len(list((process / "fd").iterdir())),
    }


def growth(samples: list[float], noise: float) -> str:
    """Empty if the samples have levelled off."""
    third = len(samples) // 3
    middle, last = median(samples[third : 2 * third]), median(samples[2 * third :])
    return f"from {middle:.1f} to {last:.1f}" if last > 1.1 * middle + noise else ""


class Soak:
    """A restart would hide a leak, so one server and one client are never killed. Those are measured."""

    def __init__(self, lab: Lab, seed: int) -> None:
        self.lab, self.random = lab, random.Random(seed)
        self.clients = lab.up(4, servers=3, server=TIMERS)
        self.server, self.client = lab.api, self.clients[0]
        self.node = lab.node(self.client)["ID"]
        self.numbers = itertools.count(1)
        self.dispatched: list[str] = []
        self.faults: list[str] = []
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.lasting_leader = False

        lab.api.put("/v1/var/nomad/jobs/web", {"Items": {"release": "0"}})
        lab.run(web(0))
        once = task(f'echo "$NOMAD_JOB_ID" >> {lab.out}/ran; echo done; exit "$NOMAD_META_code"')
        once_more = block("restart", attempts=0, mode="fail") + block(
            "reschedule", attempts=1, interval="1h", delay="5s", delay_function="constant", unlimited=False
        )
        lab.run(job("errand", block("parameterized", meta_required=["code"]), group(once_more, once), type="batch"))
        every = block("periodic", cron="*/2 * * * * * *")
        lab.run(job("tick", every, group(NO_RETRY, task(f"echo $NOMAD_JOB_ID >> {lab.out}/ticks")), type="batch"))

    def actors(self, query: str = "") -> int:
        return len(self.server.get(f"/v1/actors?per_page=1000&{query}"))

    def dispatch(self) -> None:
        body = {"Meta": {"code": "1" if self.random.random() < 0.1 else "0"}}
        reply = self.random.choice(self.lab.agents).put("/v1/job/errand/dispatch", body)
        self.dispatched.append(reply["DispatchedJobID"])

    def roll(self) -> None:
        release = next(self.numbers)
        self.server.put("/v1/var/nomad/jobs/web", {"Items": {"release": str(release)}})
        self.server.put("/v1/jobs", {"Job": self.server.put("/v1/jobs/parse", {"JobHCL": web(release)})})

    def abandon_readers(self) -> None:
        paths = ["/v1/event/stream", "/v1/nodes?index=999999999"]
        for alloc in self.lab.allocs("web", "running")[:2]:
            paths.append(f"/v1/client/fs/logs/{alloc['ID']}?task=main&type=stdout&follow=true")
        with contextlib.ExitStack() as stack:
            for path, via in itertools.product(paths, (self.server, self.client)):
                stack.enter_context(contextlib.closing(via.connect())).request("GET", path)
            time.sleep(0.5)

    def drain(self, client: Agent) -> None:
        path = f"/v1/node/{until(lambda: self.lab.node(client), 'node')['ID']}"
        until(lambda: self.server.put(f"{path}/drain", {"DrainSpec": {"Deadline": 5_000_000_000}}), "drain")
        becomes(lambda: self.server.get(path)["DrainStrategy"], None)
        until(lambda: self.server.put(f"{path}/eligibility", {"Eligibility": "eligible"}), "eligibility")

    def hand_over(self, to: Agent) -> None:
        def leads() -> bool:
            if self.lab.leader() is to:
                return True
            self.server.put(f"/v1/operator/raft/transfer-leadership?address={to.rpc}")
            return False

        until(leads, f"leadership of {to.name}")

    def kill(self, agent: Agent) -> None:
        if agent in self.lab.servers and not self.lasting_leader:
            self.hand_over(agent)
        with ended([agent]):
            time.sleep(self.random.choice([0.1, 1, 8]))

    def disturb(self) -> None:
        if self.lasting_leader:
            self.hand_over(self.server)
        kinds = [(self.drain, self.clients), (self.kill, self.clients[1:]), (self.kill, self.lab.servers[1:])]
        fault, agents = kinds[len(self.faults) % len(kinds)]
        fault(agent := self.random.choice(agents))
        self.faults.append(f"{fault.__name__} {agent.name}")
        becomes(lambda: self.server.get("/v1/operator/verify")["Violations"] or [], [], 10)

    def measure(self) -> None:
        for agent, query in ((self.server, ""), (self.client, f"node={self.node}")):
            for figure, value in {**footprint(agent), "actors": self.actors(query)}.items():
                self.samples[agent.name, figure].append(value)

    def run(self, seconds: float) -> None:
        done = threading.Event()

        def repeat(action: Callable[[], Any], pause: float) -> None:
            while not done.wait(pause):
                with contextlib.suppress(ConnectionError, http.client.HTTPException):
                    try:
                        action()
                    except ApiError as refusal:
                        assert refusal.status == 500, refusal

        work = [(self.dispatch, 0.2), (self.roll, 5), (self.abandon_readers, 2), (self.measure, 1)]
        with ThreadPoolExecutor(len(work)) as pool:
            started = [pool.submit(repeat, action, pause) for action, pause in work]
            began = time.monotonic()
            try:
                while (passed := time.monotonic() - began) < seconds and not any(each.done() for each in started):
                    # Leaders are killed at first. Then one stays, as what it leaks would end with its term.
                    self.lasting_leader = passed > seconds / 4 and len(self.faults) >= 3
                    self.disturb()
                    time.sleep(self.random.uniform(0, 4))
            finally:
                done.set()
            for each in started:
                each.result()


@scenario
def nothing_piles_up(lab: Lab) -> None:
    """Every dispatch runs, the invariants hold, and when the work stops all that it took is given back."""
    minutes = float(os.environ.get("SOAK_MINUTES", "0.4"))
    signal.alarm(int(60 * minutes) + 180)
    soak = Soak(lab, int(os.environ.get("SOAK_SEED", "1")))
    idle = {agent: footprint(agent)["descriptors"] for agent in (soak.server, soak.client)}
    soak.run(60 * minutes)
    ticks = lines(lab.out / "ticks")
    print(f"{len(soak.dispatched)} dispatches, {len(ticks)} launches, {next(soak.numbers) - 1} rollouts, ", end="")
    print(f"{len(soak.faults)} drains and kills. The median of each tenth of the run:")
    for (name, figure), samples in soak.samples.items():
        tenths = (samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10 + 1] for n in range(10))
        print(f"{name:8} {figure:12}", *(f"{median(tenth):6.1f}" for tenth in tenths))

    assert soak.dispatched and ticks
    becomes(lambda: set(soak.dispatched) - set(lines(lab.out / "ran")), set())
    lab.running("web", 6)
    for name in ("web", "errand", "tick"):
        lab.cli("job", "stop", "-detach", name)
    for kind in ("jobs", "allocations", "evaluations", "deployments", "services"):
        becomes(lambda: lab.get(f"/v1/{kind}"), [], 60)
    for kind in ("job", "allocation", "evaluation", "deployment"):
        becomes(lambda: soak.actors(f"kind={kind}"), 0)
    same(lab.processes("web", ""), {})
    for client in soak.clients:
        becomes(lambda: client.get("/v1/client/gc") or list((client.folder / "data/alloc").iterdir()), [])
    for agent, before in idle.items():
        becomes(lambda: max(0, footprint(agent)["descriptors"] - before - NOISE["descriptors"]), 0)
    if minutes >= JUDGED_MINUTES:
        same({key: how for key, samples in soak.samples.items() if (how := growth(samples, NOISE[key[1]]))}, {})


@scenario
def the_judge_tells_a_leak_from_a_plateau(_: Lab) -> None:
    same(growth([min(n, 30) + n % 5 for n in range(90)], 2), "")
    same(growth([20 + n / 4 for n in range(90)], 2), "from 31.1 to 38.6")
