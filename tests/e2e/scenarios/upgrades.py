"""Data that a release stored opens whole in every later one."""

import json
import shutil
import signal
import tarfile
from pathlib import Path
from typing import Any

from harness.checks import becomes, has, same
from harness.jobs import NO_RETRY, block, group, job, port, task, update
from harness.lab import Lab, scenario

FIXTURES = Path(__file__).parent.parent / "fixtures"
# So that nothing is collected, however old the fixture grows.
KEEP_ALL = "".join(f'{kind}_gc_threshold = "800000h"\n' for kind in ("job", "eval", "batch_eval", "deployment", "node"))


def service(name: str) -> str:
    return block("service", name=name, port="http", provider="nomad")


def keep_fixture(lab: Lab) -> None:
    """Makes new.tar.xz, for a release's program: tests/e2e/run.py RELEASED_TROUPE upgrades.keep_fixture."""
    [client] = lab.up(server=KEEP_ALL)
    lab.cli("node", "pool", "apply", lab.file(block('node_pool "edge"', description="far away")))
    lab.cli("operator", "scheduler", "set-config", "-scheduler-algorithm=spread")
    for version in (0, 1):
        lab.run(job("web", group(update(), port(), task(cpu=50 + version), count=2)))
        lab.deployed("web", version)
    lab.cli("job", "scale", "web", "1")
    lab.cli("job", "stop", "web")
    lab.run(job("parent", block("parameterized"), group(NO_RETRY, task("exit 3")), type="batch"))
    child = lab.dispatch("parent")
    becomes(lambda: (lab.states(child), set(lab.states("web"))), (["failed"], {"complete"}))
    client.stop(signal.SIGTERM)

    lab.cli("var", "put", "app/old-key", "password=één")
    lab.api.put("/v1/operator/keyring/rotate")
    lab.cli("var", "put", "app/new-key", "password=twee")
    lab.add_client(datacenter="dc2")  # Its folder is not kept, as its task could not be.
    lab.run(job("cache", group(update(), port(), service("cache"), task()), datacenters=["dc2"]))
    lab.deployed("cache", 0)

    paths = [f"/v1/{kind}" for kind in ("jobs", "allocations", "evaluations", "deployments", "node/pools")]
    paths += [f"/v1/job/web{part}" for part in ("", "/versions", "/summary", "/scale", "/submission?version=1")]
    paths += [f"/v1/allocation/{alloc['ID']}" for alloc in lab.get("/v1/allocations")]
    paths += [f"/v1/{part}" for part in ("vars", "var/app/old-key", "var/app/new-key", "services", "service/cache")]
    paths += ["/v1/operator/scheduler/configuration"]
    replies = {path: lab.get(path) for path in paths}
    del replies[paths[-1]]["Index"]
    Path(lab.folder / "replies.json").write_text(json.dumps(replies))
    lab.api.stop()
    with tarfile.open(FIXTURES / "new.tar.xz", "w:xz") as archive:
        server = f"{lab.api.name}/data/server"
        for name in (server, f"{client.name}/data/client/ledger"):
            archive.add(lab.folder / name, name)
        archive.add(lab.folder / "replies.json", "replies.json")


def same_and_more(now: Any, then: Any, place: str) -> None:
    """A later release may add fields to a reply."""
    if isinstance(then, dict):
        for key, value in then.items():
            same_and_more(now[key], value, f"{place}.{key}")
    elif isinstance(then, list):
        same((place, len(now)), (place, len(then)))
        for position, value in enumerate(then):
            same_and_more(now[position], value, f"{place}[{position}]")
    else:
        same((place, now), (place, then))


def opens_whole(lab: Lab, fixture: str) -> None:
    """A release's folders give the same replies, keep their node, and take what is new."""
    [client] = lab.up(server=KEEP_ALL)
    for agent in lab.agents:
        agent.stop()
        shutil.rmtree(agent.folder / "data")
    with tarfile.open(FIXTURES / fixture) as archive:
        archive.extractall(lab.folder)
    # Releases before 0.4.0 did not spell this as Nomad does.
    replies = json.loads((lab.folder / "replies.json").read_text().replace('"CPUShares"', '"CpuShares"'))
    lab.api.start()
    for path, then in replies.items():
        same_and_more(lab.get(path), then, path)

    client.start()
    lab.cli("var", "put", "new", "a=b")
    same([space["Name"] for space in lab.get("/v1/namespaces")], ["default"])
    lab.cli("namespace", "apply", "later")
    lab.cli("var", "put", "-namespace", "later", "new", "a=c")
    lab.run(job("db", group(port(), service("db"), task()), datacenters=["dc1"]))
    same(lab.running("db")[0]["NodeID"], replies["/v1/allocations"][-1]["NodeID"])
    becomes(lambda: len(lab.get("/v1/service/db")), 1)
    lab.api.stop()
    lab.api.start()
    has(lab.cli("var", "get", "new"), '"b"')
    same(len(lab.get("/v1/service/db")), 1)
    has(lab.cli("var", "get", "-namespace", "later", "new"), '"c"')


@scenario
def format_1(lab: Lab) -> None:
    """Written by commit 6c86cb6."""
    opens_whole(lab, "format-1.tar.xz")


@scenario
def format_2(lab: Lab) -> None:
    """Written by commit 1e65eb5, with variables under two root keys, and a service."""
    opens_whole(lab, "format-2.tar.xz")


@scenario
def format_3(lab: Lab) -> None:
    """Written by commit 2f7aa43."""
    opens_whole(lab, "format-3.tar.xz")


@scenario
def format_4(lab: Lab) -> None:
    """Written by 0.4.0. The server was killed, so its latest changes are only in its write log."""
    opens_whole(lab, "format-4.tar.xz")


@scenario
def a_released_server_grows_to_three(lab: Lab) -> None:
    """The two that join it can read its old variables once it has gone."""
    opens_whole(lab, "format-2.tar.xz")
    paths = ["/v1/var/app/old-key", "/v1/var/app/new-key"]
    before = [lab.get(path) for path in paths]
    joined = [lab.start_server(3) for _ in range(2)]
    becomes(lambda: joined[0].get("/v1/operator/autopilot/health")["FailureTolerance"], 1)
    lab.api.stop()
    becomes(lambda: [joined[1].get(path) for path in paths], before)
