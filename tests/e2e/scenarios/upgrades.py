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

    paths = [f"/v1/{kind}" for kind in ("jobs", "allocations", "evaluations", "deployments", "node/pools")]
    paths += [f"/v1/job/web{part}" for part in ("", "/versions", "/summary", "/scale", "/submission?version=1")]
    paths += [f"/v1/allocation/{alloc['ID']}" for alloc in lab.get("/v1/allocations")]
    paths += ["/v1/operator/scheduler/configuration"]
    replies = {path: lab.get(path) for path in paths}
    del replies[paths[-1]]["Index"]
    Path(lab.folder / "replies.json").write_text(json.dumps(replies))
    lab.api.stop()
    with tarfile.open(FIXTURES / "new.tar.xz", "w:xz") as archive:
        for name in (f"{lab.api.name}/data/server/data.mdb", f"{client.name}/data/client/ledger/data.mdb"):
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


@scenario
def format_1(lab: Lab) -> None:
    """The folders that commit 6c86cb6 wrote give the same replies, keep their node, and take what is new."""
    [client] = lab.up(server=KEEP_ALL)
    for agent in lab.agents:
        agent.stop()
        shutil.rmtree(agent.folder / "data")
    with tarfile.open(FIXTURES / "format-1.tar.xz") as archive:
        archive.extractall(lab.folder)
    replies = json.loads((lab.folder / "replies.json").read_text())
    lab.api.start()
    for path, then in replies.items():
        same_and_more(lab.get(path), then, path)

    client.start()
    lab.cli("var", "put", "new", "a=b")
    service = block("service", name="db", port="http", provider="nomad")
    lab.run(job("db", group(port(), service, task())))
    same(lab.running("db")[0]["NodeID"], replies["/v1/allocations"][0]["NodeID"])
    becomes(lambda: len(lab.get("/v1/service/db")), 1)
    lab.api.stop()
    lab.api.start()
    has(lab.cli("var", "get", "new"), '"b"')
    same(len(lab.get("/v1/service/db")), 1)
