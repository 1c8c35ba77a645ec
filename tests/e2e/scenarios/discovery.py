"""The real Traefik and Prometheus find services in the built-in registry."""

import contextlib
import http.client
import json
import operator
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness.checks import becomes, fetch, same, until
from harness.jobs import block, group, job, port, task, update
from harness.lab import Json, Lab, scenario
from harness.services import BUILT_IN, service
from harness.tokens import Stream, can, make_token, secret
from harness.tools import changed, example, launch, require

WATCHING, POLLING, PROMETHEUS = 8080, 8081, 9090
SERVE = "exec busybox httpd -f -p $NOMAD_ADDR_http -h local"


def ask(proxy: int, host: str = "example.com") -> str:
    """The page, or what went wrong."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy, timeout=20)) as connection:
        connection.request("GET", "/", headers={"Host": host})
        reply = connection.getresponse()
        return reply.read().decode().strip() if reply.status == 200 else f"HTTP {reply.status}"


def pages(host: str = "example.com") -> list[set[str]]:
    return [{ask(proxy, host) for _ in range(4)} for proxy in (WATCHING, POLLING)]


@contextlib.contextmanager
def load(*expected: str) -> Iterator[None]:
    """Keeps asking both proxies, which must give each of these pages and nothing else."""
    done = threading.Event()

    def keep_asking(proxy: int) -> Counter[str]:
        answers: Counter[str] = Counter()
        while not done.wait(0.02):
            answers[ask(proxy)] += 1
        return answers

    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(keep_asking, (WATCHING, POLLING))
        try:
            yield
        finally:
            done.set()
        for answers in counts:
            print(answers)
            assert set(answers) == set(expected), answers


@scenario
def traefik_loses_no_request(lab: Lab) -> None:
    """Through a rolling update, a blue/green promotion and a drain, of tasks that are slow to listen."""
    require("traefik")
    [first] = lab.up_with_acls()
    access = {"http://127.0.0.1:4646": lab.api.address, "TOKEN": secret(lab, "traefik", can("read-job"))}
    config = changed(example("traefik.yml"), access)
    for text in (config, changed(config, {"watch: true": "watch: false", str(WATCHING): str(POLLING)})):
        launch(lab, "traefik", f"--configFile={lab.file(text, '.yml')}")

    def run(page: str, canaries: int = 0) -> None:
        rules = update(health_check="checks", canary=canaries) + block("migrate", min_healthy_time="500ms")
        slow = task(f"echo {page} > local/index.html; sleep 2; {SERVE}")
        lab.run(job("web", group(example("In the job's group"), rules, slow, count=2)))

    def settles(page: str, version: int) -> None:
        lab.deployed("web", version)
        lab.running("web", 2, version)
        becomes(pages, [{page}] * 2)

    run("one")
    settles("one", 0)
    with load("one", "two"):
        run("two")
        settles("two", 1)

    with load("two"):
        run("three", canaries=2)
        lab.canaries("web", 2, version=2)
        becomes(lambda: pages("canary.example.com"), [{"three"}] * 2)
    with load("two", "three"):
        becomes(pages, [{"two"}] * 2)
        lab.cli("job", "promote", "-detach", "web")
        settles("three", 2)
    same(pages("canary.example.com"), [{"HTTP 404"}] * 2)

    second = lab.add_client(top=block("acl", enabled=True))
    with load("three"):
        lab.cli("node", "drain", "-enable", "-detach", "-yes", lab.node(first)["ID"])
        becomes(lambda: [alloc["NodeName"] for alloc in lab.allocs("web", "running")], [second.name] * 2, 60)


@scenario
def a_watch_of_services_outlasts_elections(lab: Lab) -> None:
    """Through a client and on a server, when a leader hands over and when one dies. A deleted token still ends it."""
    [client] = lab.up_with_acls(servers=3)
    token = make_token(lab, "proxy", can("read-job"))
    lab.api = client
    first = lab.leader()
    streams = [Stream(via, token["SecretID"], "/v1/event/stream?topic=Service:*&index=0") for via in (client, first)]

    def heard(words: str) -> list[int]:
        return [stream.text.count(words) for stream in streams]

    def offer(name: str) -> None:
        lab.run(job(name, group(service(name=name, **BUILT_IN), task())))
        becomes(lambda: heard(f'"ServiceName":"{name}"'), [1, 1])

    offer("before")
    successor = next(one for one in lab.servers if one is not first)

    def hand_over() -> None:
        becomes(lambda: lab.status(f"/v1/operator/raft/transfer-leadership?address={successor.rpc}", "PUT"), 200)

    for name, upset in (("between", hand_over), ("after", successor.stop)):
        hints = heard('"Events":[]')
        upset()
        until(lambda old=hints: all(map(operator.gt, heard('"Events":[]'), old)), "a hint to read again")
        offer(name)
    same(heard('"ServiceName":"before"'), [1, 1])
    lab.api.call("DELETE", f"/v1/acl/token/{token['AccessorID']}")
    becomes(lambda: [stream.is_alive() for stream in streams], [False, False])


@scenario
def prometheus_scrapes_services_and_agents(lab: Lab) -> None:
    """With a token that may read jobs and no more, it follows services in every namespace."""
    require("prometheus")
    [client] = lab.up_with_acls(top=example("In each agent's config"))
    token = secret(lab, "prometheus", can("read-job", space="*"))
    changes = {
        "http://127.0.0.1:4646": client.address,
        '["127.0.0.1:4646"]': json.dumps([f"127.0.0.1:{agent.port}" for agent in lab.agents]),
        "TOKEN": token,
        "10s": "1s",
    }
    config = lab.file(changed(example("prometheus.yml"), changes) + "global:\n  scrape_interval: 1s\n", ".yml")

    lab.cli("namespace", "apply", "other")
    for name, space, tag in (("shop", "default", "metrics"), ("bank", "other", "metrics"), ("blog", "default", "web")):
        offered = service(name=name, port="http", tags=[tag], **BUILT_IN)
        counter = task(f"echo orders_total 1$NOMAD_ALLOC_INDEX > local/metrics; {SERVE}")
        lab.run(job(name, group(port(), offered, counter, count=2), namespace=space))
    places = (f"--storage.tsdb.path={lab.folder / 'series'}", f"--web.listen-address=127.0.0.1:{PROMETHEUS}")
    launch(lab, "prometheus", f"--config.file={config}", *places)

    def query(expression: str, label: str) -> dict[str, str]:
        found = json.loads(fetch(PROMETHEUS, f"/api/v1/query?query={quote(expression)}"))["data"]["result"]
        return {one["metric"][label]: one["value"][1] for one in found}

    becomes(lambda: query("sum by (service) (orders_total)", "service"), {"shop": "21", "bank": "21"}, 60)
    becomes(lambda: query("sum by (job) (up)", "job"), {"services": "4", "agents": "2"})
    everywhere = {"shop": "2", "bank": "2", "blog": "2"}
    becomes(lambda: query("nomad_nomad_job_summary_running", "exported_job"), everywhere)
    becomes(lambda: query("count by (exported_job) (nomad_client_allocs_memory_rss)", "exported_job"), everywhere)

    # Debian's has no nomad_sd_configs. These are the reads that it would make, and the fields that it needs.
    def read(path: str) -> list[Json]:
        query = "namespace=*&region=global&stale=&wait=60000ms"
        return client.get(f"/v1/{path}?{query}", headers={"X-Nomad-Token": "", "Authorization": f"Bearer {token}"})

    names = [one["ServiceName"] for space in read("services") for one in space["Services"]]
    same(
        sorted((f"{one['Address']}:{one['Port']}", one["ID"]) for name in names for one in read(f"service/{name}")),
        sorted((*one["targets"], one["labels"]["__meta_nomad_service_id"]) for one in read("services/prometheus")),
    )

    same(lab.status("/v1/services/prometheus?namespace=*", token=""), 403)
    lab.cli("job", "stop", "-detach", "shop")
    targets = "/api/v1/targets?state=active&scrapePool=services"
    becomes(
        lambda: [one["labels"]["service"] for one in json.loads(fetch(PROMETHEUS, targets))["data"]["activeTargets"]],
        ["bank", "bank"],
    )
