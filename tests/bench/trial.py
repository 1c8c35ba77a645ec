"""What a case is handed: a cluster, seeded jobs, and the journal in which their tasks record each start."""

import functools
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from harness.checks import becomes, same, until
from harness.cluster import Agent
from harness.lab import Json, Lab
from machine import sleepers

SLEEP = "exec sleep 86400"
STORED = {"Type": "batch", "ParameterizedJob": {"MetaOptional": ["key"]}}  # Runs only when dispatched.

_QUIET_AGENT = """
disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
"""

_QUIET_CLIENT = """
options = {{
  "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  "driver.allowlist"     = "{drivers}"
}}
"""


class QuietCluster(Lab):
    """Keeps Nomad from probing cloud metadata addresses, Consul, Vault and its update service."""

    def __init__(self, binary: str) -> None:
        if not os.environ.get("E2E_ISOLATED"):
            raise RuntimeError("call isolate() before starting a cluster")
        super().__init__(binary, binary)
        os.environ["TMPDIR"] = str(self.folder)  # Killed agents leave files there.

    def _add(self, role: str, datacenter: str, config: str, region: str = "global") -> Agent:
        return super()._add(role, datacenter, _QUIET_AGENT + config, region)

    def add_client(self, *, drivers: str = "raw_exec,exec", client: str = "", **options: Any) -> Agent:
        return super().add_client(client=_QUIET_CLIENT.format(drivers=drivers) + client, **options)


@functools.cache
def version_of(program: str) -> str:
    return subprocess.check_output([program, "version"], text=True, timeout=30).splitlines()[0]


class Trial:
    """One case on one program."""

    def __init__(self, cluster: QuietCluster, scale: float, seed: int, limit: float) -> None:
        self.cluster, self.binary, self.folder = cluster, cluster.binary, cluster.folder
        self.scale, self.random = scale, random.Random(seed)
        self.limit = limit * max(1, scale)  # Seconds, after which a rate counts what is done.
        self.is_nomad = version_of(self.binary).startswith("Nomad v")
        self.journal = self.folder / "journal"
        self.journal.touch()
        self.journal.chmod(0o666)

    def size(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def period(self, seconds: float) -> float:
        """A time to rest or observe, which a small scale shortens."""
        return seconds * min(1, self.scale)

    def server(self, **config: str) -> Agent:
        return self.cluster.add_servers(1, **config)[0]

    def await_keyring(self) -> None:
        """Nomad 1.11 sends a client away for some 20 s if it arrives just after the election."""
        time.sleep(self.period(1))

    def pair(self, server: str = "", top: str = "", **client: Any) -> tuple[Agent, Agent]:
        first = self.server(server=server, top=top)
        self.await_keyring()
        return first, self.cluster.add_client(top=top, **client)

    def job(self, key: str = "$NOMAD_JOB_ID", then: str = SLEEP, count: int = 1, **fields: Any) -> Json:
        """A job whose task appends its start time and `key` to the journal, then runs `then`."""
        name = f"{self.random.choice(['api', 'etl', 'web'])}-{self.random.getrandbits(48):012x}"
        script = f"echo $EPOCHREALTIME {key} >> {self.journal}; {then}"
        task = {
            "Name": "main",
            "Driver": "raw_exec",
            "Config": {"command": "/bin/bash", "args": ["--norc", "-c", script]},
            "Env": {f"V{i}": self.random.randbytes(8).hex() for i in range(self.random.randint(2, 6))},
            "Resources": {"CPU": self.random.randint(10, 30), "MemoryMB": self.random.randint(32, 64)},
            "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1},
        }
        group = {"Name": "group", "Count": count, "Tasks": [task], "EphemeralDisk": {"SizeMB": 10}}
        return {"ID": name, "Name": name, "Type": "service", "Datacenters": ["dc1"], "TaskGroups": [group], **fields}

    def store(self, server: Agent, count: int) -> list[Json]:
        jobs = [self.job(**STORED) for _ in range(count)]
        parallel(functools.partial(submit, server), jobs)
        return jobs

    def starts(self, prefix: str = "") -> list[tuple[float, str]]:
        """The journal's times and keys, oldest first."""
        rows = (line.split() for line in self.journal.read_text().split("\n")[:-1])
        return sorted((float(at), key) for at, key in rows if key.startswith(prefix))

    def ran_once(self, keys: Iterable[str], prefix: str = "") -> list[float]:
        """Checks that exactly these tasks started, once each, and returns their start times."""
        wanted = sorted(keys)
        until(lambda: len(self.starts(prefix)) >= len(wanted), "start of every task", 10, 0.005)
        starts = self.starts(prefix)
        same(sorted(key for _, key in starts), wanted)
        return [at for at, _ in starts]

    def asleep(self, count: int) -> set[int]:
        """Checks that exactly `count` tasks sleep, and returns their pids."""
        becomes(lambda: len(sleepers()), count, 5)
        return sleepers()

    def cli(self, server: Agent | None, *words: str, code: int = 0, stdin: bytes = b"") -> bytes:
        env = {**os.environ, **({"NOMAD_ADDR": server.address} if server else {})}
        done = subprocess.run([self.binary, *words], cwd=self.folder, env=env, input=stdin, capture_output=True)
        assert done.returncode == code, f"{' '.join(words)}: {done.stderr!r:.400}"
        return done.stdout

    def median_ms(self, work: Callable[[int], object], times: int) -> float:
        """Gives `work` the number of each try. A small scale means fewer."""
        return 1e3 * median(timed(functools.partial(work, n)) for n in range(min(times, self.size(times))))


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def parallel(action: Callable[[Any], Any], items: Iterable[Any], threads: int = 8) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(action, items))


def group_of(job: Json) -> Json:
    return job["TaskGroups"][0]


def task_of(job: Json) -> Json:
    return group_of(job)["Tasks"][0]


def submit(server: Agent, job: Json) -> Any:
    return server.put("/v1/jobs", {"Job": job})


def fetch(server: Agent, path: str) -> bytes:
    """A reply's body, undecoded so that Python's time stays out of a figure."""
    status, _, data = server.request("GET", path, seconds=120)
    assert status == 200, f"HTTP {status} from {path}: {data!r:.200}"
    return data


def watch(server: Agent, path: str, done: Callable[[Any], object], seconds: float = 180) -> Any:
    """Follows `path` with blocking queries, and returns the first reply that satisfies `done`."""
    index, deadline, reply = "0", time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        status, headers, data = server.request("GET", f"{path}?index={index}&wait=2s", seconds=60)
        assert status == 200, f"HTTP {status} from {path}"
        if done(reply := json.loads(data)):
            return reply
        index = headers["X-Nomad-Index"]
    raise TimeoutError(f"{path} after {seconds:.0f} s: {reply!r:.300}")


def settle(server: Agent, job: Json, state: str = "Running", **others: int) -> list[str]:
    """Waits until the job's whole count is in `state`, and returns the IDs of those allocations."""
    wanted = {state: group_of(job)["Count"], **others}
    watch(server, f"/v1/job/{job['ID']}/summary", lambda s: wanted.items() <= s["Summary"]["group"].items())
    return [a["ID"] for a in server.get(f"/v1/job/{job['ID']}/allocations") if a["ClientStatus"] == state.lower()]


def deploy(server: Agent, job: Json, version: int) -> None:
    """Submits a job, and waits until its deployment has succeeded."""
    submit(server, job)
    wanted = (version, "successful")
    watch(server, f"/v1/job/{job['ID']}/deployment", lambda d: d and (d["JobVersion"], d["Status"]) == wanted)


def check_stored(server: Agent, jobs: list[Json]) -> None:
    same(sorted(j["ID"] for j in server.get("/v1/jobs", seconds=120)), sorted(j["ID"] for j in jobs))
    for job in jobs[:: max(1, len(jobs) // 50)]:
        sent, got = task_of(job), task_of(server.get(f"/v1/job/{job['ID']}"))
        same((got["Env"], got["Config"]), (sent["Env"], sent["Config"]))
