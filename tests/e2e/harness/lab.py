"""What a scenario is handed, and how it is declared."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.checks import becomes
from harness.cluster import Agent, Cluster
from harness.tls import Authority

Json = dict[str, Any]


def index(alloc: Json) -> int:
    return int(alloc["Name"].rpartition("[")[2].rstrip("]"))


class Lab(Cluster):
    """A cluster, the CLI and a view of the machine's processes. Requests go to `api`."""

    api: Agent

    def __init__(self, binary: str, cli: str) -> None:
        super().__init__(binary)
        self.cli_binary = cli
        self.out = self.folder / "out"  # for tasks to leave evidence in
        self.out.mkdir()

    def up(
        self, clients: int = 1, *, servers: int = 1, server: str = "", client: str = "", top: str = ""
    ) -> list[Agent]:
        """Starts servers and clients, and returns the clients."""
        self.api = self.add_servers(servers, server=server, top=top)[0]
        return [self.add_client(client=client, top=top) for _ in range(clients)]

    def up_with_acls(self, clients: int = 1, *, servers: int = 1, server: str = "", top: str = "") -> list[Agent]:
        """The same with ACLs on. Requests and the CLI then bear the management token by default."""
        top += "\nacl {\n enabled = true\n}\n"
        self.up(0, servers=servers, server=server, top=top)
        self.token = self.api.put("/v1/acl/bootstrap")["SecretID"]
        for agent in self.agents:
            agent.token = self.token
        return [self.add_client(top=top) for _ in range(clients)]

    def up_with_tls(self, clients: int = 1, *, servers: int = 1, top: str = "") -> list[Agent]:
        """The same with mutual TLS and HTTPS. The CLI then shows a certificate."""
        self.authority = Authority(self.cli_binary, self.folder / "tls")
        return self.up(clients, servers=servers, top=top)

    def verify(self) -> None:
        """Checks every invariant, if the scenario has left a server running."""
        for server in self.servers:
            if server.process.poll() is None:
                becomes(lambda: server.get("/v1/operator/verify")["Violations"] or [], [], 10)

    def file(self, text: str, suffix: str = ".hcl") -> str:
        path = self.folder / f"file-{time.monotonic_ns()}{suffix}"
        path.write_text(text)
        return str(path)

    def spawn(self, *words: str, via: Agent | None = None, token: str | None = None) -> subprocess.Popen[str]:
        env = {
            **os.environ,
            **(self.authority.variables() if self.authority else {}),
            "NOMAD_ADDR": (via or self.api).address,
            "NOMAD_TOKEN": self.token if token is None else token,
        }
        return subprocess.Popen(
            [self.cli_binary, *words],
            env=env,
            cwd=self.folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def cli(
        self, *words: str, code: int = 0, stdin: str = "", via: Agent | None = None, token: str | None = None
    ) -> str:
        """Runs the CLI and checks its exit code. Returns stdout, plus stderr if `code` is not 0."""
        process = self.spawn(*words, via=via, token=token)
        out, err = process.communicate(stdin, timeout=60)
        assert process.returncode == code and "panic:" not in err, (
            f"`{' '.join(words)}` exited {process.returncode}, not {code}: {err[:300]!r} {out[-300:]!r}"
        )
        return out + err if code else out

    def run(self, spec: str, *flags: str, **options: Any) -> str:
        return self.cli("job", "run", "-detach", *flags, self.file(spec), **options)

    def get(self, path: str) -> Any:
        return self.api.get(path)

    def status(self, path: str, method: str = "GET", body: Any = None, token: str | None = None) -> int:
        return self.api.request(method, path, body, None if token is None else {"X-Nomad-Token": token})[0]

    def job(self, name: str, part: str = "") -> Any:
        """Reads a job or one of its parts."""
        return self.get(f"/v1/job/{quote(name, safe='')}{part}")

    def allocs(self, name: str, status: str = "") -> list[Json]:
        """A job's allocations, oldest first."""
        found = [a for a in self.job(name, "/allocations") if status in ("", a["ClientStatus"])]
        return sorted(found, key=lambda a: (a["CreateIndex"], a["Name"]))

    def states(self, name: str) -> list[str]:
        return sorted(a["ClientStatus"] for a in self.allocs(name))

    def running(self, name: str, count: int = 1, version: int | None = None) -> list[Json]:
        """Waits until exactly `count` allocations are live, all running, and returns them."""
        live: list[Json] = []

        def look() -> object:
            live[:] = [a for a in self.allocs(name) if a["ClientStatus"] in ("pending", "running")]
            return [(a["DesiredStatus"], a["ClientStatus"], None if version is None else a["JobVersion"]) for a in live]

        becomes(look, [("run", "running", version)] * count)
        return live

    def deployed(self, name: str, version: int, status: str = "successful") -> Json:
        """Waits until the newest deployment of a job version has this status, and returns it."""

        def newest() -> Json:
            found = [d for d in self.job(name, "/deployments") if d["JobVersion"] == version]
            return max(found, key=lambda d: d["CreateIndex"], default={})

        becomes(lambda: newest().get("Status"), status, 45)
        return newest()

    def canaries(self, name: str, count: int, version: int = 1) -> list[Json]:
        """Waits for `count` healthy canaries of a job version, and returns them."""

        def healthy() -> list[Json]:
            return [
                a
                for a in self.allocs(name, "running")
                if a["JobVersion"] == version
                and all((a.get("DeploymentStatus") or {}).get(key) for key in ("Canary", "Healthy"))
            ]

        becomes(lambda: len(healthy()), count)
        return healthy()

    def dispatch(self, name: str, *flags: str, payload: str = "") -> str:
        """Dispatches a parameterized job and returns the child's ID."""
        text = self.cli("job", "dispatch", "-detach", *flags, name, *(["-"] if payload else []), stdin=payload)
        return next(word for word in text.split() if word.startswith(f"{name}/dispatch-"))

    def children(self, name: str) -> list[Json]:
        return [j for j in self.get("/v1/jobs") if j["ParentID"] == name]

    def child_counts(self, name: str) -> tuple[int, int, int]:
        counts = self.job(name, "/summary")["Children"]
        return counts["Pending"], counts["Running"], counts["Dead"]

    def counts(self, name: str) -> dict[str, int]:
        """The non-zero counts in the summary of group `app`."""
        return {key: n for key, n in self.job(name, "/summary")["Summary"]["app"].items() if n}

    def task_state(self, alloc: Json, name: str = "main") -> Json:
        states = self.get(f"/v1/allocation/{alloc['ID']}?namespace={alloc['Namespace']}")["TaskStates"]
        return dict((states or {}).get(name, {}))

    def ports(self, alloc: Json) -> dict[str, int]:
        shared = self.get(f"/v1/allocation/{alloc['ID']}")["AllocatedResources"]["Shared"]
        return {p["Label"]: p["Value"] for p in shared["Ports"]}

    def cat(self, alloc: Json, path: str) -> str:
        status, _, data = self.api.request(
            "GET", f"/v1/client/fs/cat/{alloc['ID']}?path={quote(path)}&namespace={alloc['Namespace']}"
        )
        return data.decode() if status == 200 else f"<HTTP {status}>"

    def node(self, client: Agent) -> Json:
        return dict(next(n for n in self.get("/v1/nodes") if n["Name"] == client.name))

    def collect(self, probe: Callable[[], object], expected: object) -> None:
        """Forces garbage collection until probe() equals expected."""

        def attempt() -> object:
            self.cli("system", "gc")
            time.sleep(0.3)
            return probe()

        becomes(attempt, expected)

    def processes(self, name: str, program: str = "sleep") -> dict[int, dict[str, str]]:
        """The live processes of a job that run `program` (any if empty): pid to environment."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                pairs = (folder / "environ").read_text(errors="replace").split("\0")
                env = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
                if env.get("NOMAD_JOB_ID") == name and (folder / "comm").read_text().startswith(program):
                    found[int(folder.name)] = env
        return found

    def pids(self, name: str, count: int) -> set[int]:
        """Waits until a job has exactly `count` sleep processes, and returns their pids."""
        becomes(lambda: len(self.processes(name)), count)
        return set(self.processes(name))

    def releases(self, name: str) -> list[str]:
        return sorted(env["RELEASE"] for env in self.processes(name).values())

    def power_off(self, client: Agent) -> None:
        """Kills a client and the tasks on it, as losing its machine would."""
        allocs = self.get(f"/v1/node/{self.node(client)['ID']}/allocations")
        client.stop()
        for alloc in allocs:
            for pid, env in self.processes(alloc["JobID"], "").items():
                if env.get("NOMAD_ALLOC_ID") == alloc["ID"]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def scenario(function: Callable[[Lab], None]) -> Callable[[Lab], None]:
    """Marks a scenario. CMakeLists.txt finds each by this mark, and makes CTest tests of it."""
    return function
