"""Clusters with something on every page of the web UI."""

import json
import random
import subprocess
import sys
import uuid

from harness.checks import becomes, until
from harness.jobs import IDLE, NO_RESTART, block, constraint, group, job, port, task, update
from harness.lab import Json, Lab
from harness.services import BUILT_IN, check, service

HEARTBEATS = 'min_heartbeat_ttl = "2s"\nheartbeat_grace = "6s"\n'
REAL, SIMULATED = ["dc1"], ["east", "west"]

_SHOP = """
import http.server, os, random, sys, threading, time
os.chdir("local")
open("index.html", "w").write("<h1>Shop</h1>\\n<script>alert('never run')</script>\\n")
open("catalog.db", "wb").write(os.urandom(300_000))
address = ("127.0.0.1", int(os.environ["NOMAD_PORT_http"]))
threading.Thread(target=http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler).serve_forever).start()
cache = []
for turn in range(10**6):
    cache = [*cache[-random.randint(5, 25):], b"x" * 1_000_000]
    sum(range(random.randint(1, 99_000)))
    level = "\\033[33mWARN\\033[0m" if turn % 9 == 4 else "\\033[32mINFO\\033[0m"
    path = random.choice(["/cart", "/search?q=lamp", "/items/4821", "/checkout"])
    print(time.strftime("%FT%TZ"), level, "GET", path, f"200 in {random.randint(2, 90)} ms", flush=True)
    time.sleep(0.4 if turn > 40 else 0)
"""


def simulate(lab: Lab, names: list[str]) -> subprocess.Popen[bytes]:
    """Joins nodes that run nothing, and waits until they are ready."""
    nodes = [_node(name) for name in names]
    words = [lab.binary, "node", "simulate", f"-servers={lab.api.rpc}", f"-nodes={lab.file(json.dumps(nodes))}"]
    simulator = subprocess.Popen([*words, f"-region={lab.api.region}"], stdout=subprocess.DEVNULL)
    lab.helpers.append(simulator.kill)
    until(lambda: set(names) <= {n["Name"] for n in lab.get("/v1/nodes") if n["Status"] == "ready"}, "nodes", 120, 0.3)
    return simulator


def _node(name: str) -> Json:
    dice = random.Random(name)
    cores = dice.choice([8, 16, 32])
    return {
        "ID": str(uuid.UUID(bytes=dice.randbytes(16))),
        "Name": name,
        "Datacenter": name.partition("-")[0],
        "NodeClass": "large" if cores == 32 else "standard",
        "NodePool": "default",
        "Attributes": {"kernel.name": "linux", "cpu.arch": "amd64", "driver.raw_exec": "1", "unique.hostname": name},
        "Meta": {"rack": f"r{dice.randint(1, 6)}"},
        "Drivers": {"raw_exec": {"Detected": True, "Healthy": True}},
        "NodeResources": {
            "Cpu": {"CpuShares": 2500 * cores, "TotalCpuCores": cores},
            "Memory": {"MemoryMB": 4096 * cores},
            "Disk": {"DiskMB": 500_000},
            "Networks": [{"Mode": "host", "Device": "lo", "IP": "127.0.0.1", "CIDR": "127.0.0.1/32"}],
        },
    }


def _shop(lab: Lab) -> str:
    """Real processes, which log, use memory and pass their checks."""
    app = task(f"exec {sys.executable} {lab.file(_SHOP, '.py')}", name="server", cpu=500, memory=256)
    migrate = task("echo schema is current", block("lifecycle", hook="prestart"), name="migrate")
    listed = service(check("alive", "http", path="/"), name="shop", port="http", tags=["public", "v1"], **BUILT_IN)
    return job("shop", update(), group(port(), listed, migrate, app, name="web", count=2), datacenters=REAL)


def _api(release: str, memory: int) -> str:
    main = task(IDLE, block("env", RELEASE=release), cpu=1500, memory=memory)
    rollout = update(canary=2, max_parallel=4, auto_revert=True)
    return job("api", rollout, group(main, count=24), datacenters=SIMULATED)


def _run_jobs(lab: Lab) -> None:
    lab.run(_shop(lab))
    lab.run(_api("1.4.2", 2048))
    lab.run(job("search", group(task(cpu=4000, memory=12_288), count=14), datacenters=SIMULATED))
    lab.run(job("queue", group(task(cpu=800, memory=1024), name="worker", count=60), datacenters=SIMULATED))
    lab.run(job("log-shipper", group(task(cpu=200, memory=256)), type="system", datacenters=SIMULATED))
    lab.run(job("ledger", group(task(memory=500_000), count=2)), "-namespace=payments")
    lab.run(job("trainer", constraint("meta.gpu", "true"), group(task(), count=3)))

    closed = service(check("accepts", "tcp"), name="mailer", port="smtp", tags=["internal"], **BUILT_IN)
    lab.run(job("mailer", group(port("smtp"), closed, task()), datacenters=REAL))
    crash = task("echo cannot reach the database >&2; exit 3")
    lab.run(job("billing", group(crash, block("restart", attempts=5, delay="1h", interval="24h")), datacenters=REAL))
    again = block("reschedule", attempts=2, interval="1h", delay="5s", delay_function="constant", unlimited=False)
    lab.run(job("import", group(crash, NO_RESTART, again), type="batch", datacenters=REAL))

    brief = group(task("echo done"))
    lab.run(job("reindex", brief, type="batch", datacenters=REAL))
    lab.run(job("backup", block("periodic", cron="0 3 * * *"), brief, type="batch", datacenters=REAL))
    lab.cli("job", "periodic", "force", "-detach", "backup")
    takes = block("parameterized", payload="optional", meta_required=["size"], meta_optional=["format"])
    lab.run(job("thumbnail", takes, brief, type="batch", datacenters=REAL))
    for size in (64, 128, 512):
        lab.dispatch("thumbnail", f"-meta=size={size}")


def fill(lab: Lab) -> None:
    """Adds a little of everything, in health and in trouble, to servers that were started with HEARTBEATS."""
    doomed = simulate(lab, ["west-09"])
    simulate(lab, [f"{place}-{number:02}" for place in SIMULATED for number in range(1, 9)])
    for rack in ("r1", "r2"):
        lab.add_client(cpu=8000, memory=16_384, client=block("meta", rack=rack))
    lab.api.put("/v1/namespace/payments", {"Name": "payments", "Description": "Money and its records"})
    _run_jobs(lab)
    doomed.kill()
    for path, items in {
        "nomad/jobs/shop": {"db_password": "correct horse", "db_user": "shop"},
        "nomad/jobs/shop/web": {"session_key": "4f1c9a7be2d04c"},
        "nomad/jobs/api": {"signing_key": "-----BEGIN KEY-----\nbm90IGEga2V5\n-----END KEY-----\n"},
        "teams/search/limits": {"max_results": "200"},
        "motd": {"text": "Maintenance on Sunday"},
    }.items():
        lab.api.put(f"/v1/var/{path}", {"Items": items})

    becomes(lambda: [n["Name"] for n in lab.get("/v1/nodes") if n["Status"] == "down"], ["west-09"])
    lab.running("shop", 2)
    lab.deployed("api", 0)
    lab.run(_api("1.5.0", 3072))
    lab.canaries("api", 2)
    nodes = {n["Name"]: n["ID"] for n in lab.get("/v1/nodes")}
    lab.api.put(f"/v1/node/{nodes['east-08']}/eligibility", {"Eligibility": "ineligible"})


def crowd(lab: Lab, nodes: int = 1000, jobs: int = 100, count: int = 1000) -> None:
    """Adds simulated nodes, and jobs named load-N of `count` allocations each."""
    simulate(lab, [f"north-{number:04}" for number in range(nodes)])
    small = group(task(cpu=100, memory=128), block("ephemeral_disk", size=150), update(max_parallel=0), count=count)
    for number in range(jobs):
        lab.run(job(f"load-{number}", small, datacenters=["north"]))
    for number in range(jobs):
        becomes(lambda: lab.counts(f"load-{number}"), {"Running": count}, 300)
