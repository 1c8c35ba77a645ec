"""The rate of the HTTP API's reads and writes."""

import http.client
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import load
from cases.agents import leader_of_three
from catalogue import Figures, case, wide
from harness.checks import has, same, until
from harness.cluster import Agent
from harness.jobs import block
from trial import STORED, Trial, check_stored, fetch, parallel, settle, submit


@case("register_stored", "as `register`, with parameterized jobs", **STORED)
@case("register", "service jobs registered on 32 connections, which outlive `kill -9`")
def register(trial: Trial, **fields: Any) -> Figures:
    """No client joins, so a service job is stored, evaluated and left blocked."""
    server, job = trial.server(), trial.job(**fields)
    done = load.register(trial, server.address, job)
    server.stop()
    server.start()
    stored = [j["ID"] for j in until(lambda: server.get("/v1/jobs", seconds=120), "job list", 120)]
    assert done.replies <= len(set(stored)) <= done.replies + 32, f"{len(stored)} of {done.replies} jobs are left"
    check_stored(server, [{**job, "ID": name} for name in stored])
    for name in stored[:: len(stored) // 20 + 1] if job["Type"] == "service" else ():
        assert server.get(f"/v1/job/{name}/evaluations"), f"{name} has no evaluation"
    return {"jobs_per_s": done.per_s}


@case("three_servers", "service jobs registered with three servers, over the rate with one")
def three_servers(trial: Trial) -> Figures:
    alone = trial.server(region="alone")
    one = load.register(trial, alone.address, trial.job())
    alone.stop()
    servers = trial.cluster.add_servers(3)
    three = load.register(trial, leader_of_three(servers).address, trial.job())
    leader_of_three(servers, three.replies)
    return {"jobs_per_s": three.per_s, "of_one_share": three.per_s / one.per_s}


@case("read", "2,000 jobs and 100 allocations, read on 8 connections")
def read(trial: Trial) -> Figures:
    server, _ = trial.pair()
    submit(server, batch := trial.job("$NOMAD_ALLOC_ID", "true", trial.size(100), Type="batch"))
    trial.ran_once(allocs := settle(server, batch, "Complete"))
    same(sorted(a["ID"] for a in server.get("/v1/allocations")), sorted(allocs))
    jobs, figures = trial.store(server, max(1, trial.size(2000) - 1)), {}
    check_stored(server, [batch, *jobs])
    for name, paths, needle in (
        ("job", [f"/v1/job/{j['ID']}" for j in jobs], str(trial.journal)),
        ("job_list", ["/v1/jobs"], jobs[-1]["ID"]),
        ("alloc_list", ["/v1/allocations"], allocs[-1]),
    ):
        least = 0.99 * min(len(fetch(server, path)) for path in paths[:100])
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(load.read, trial, server.address, paths)
            time.sleep(trial.period(trial.random.uniform(1, 3)))
            has(json.dumps(server.get(trial.random.choice(paths))), needle)
        done = loading.result()
        assert done.reply_bytes >= least, f"{name} replies averaged {done.reply_bytes:.0f} bytes, not {least:.0f}"
        figures[f"{name}_per_s"] = done.per_s
    check_stored(server, [batch, *jobs, *trial.store(server, 1)])  # A stale cache fails here.
    return figures


@wide("filter", "`?filter=` over {} jobs, different each time", 2000)
def filters(trial: Trial, count: int) -> Figures:
    server, job = trial.server(), trial.job(**STORED)
    load.fill(trial, server, job, count)
    names = trial.random.choices([j["ID"] for j in server.get("/v1/jobs")], k=11)

    def find(expression: str, number: int) -> None:
        query = quote(f'{expression.format(names[number])} and Type != "try{number}"')
        same([j["ID"] for j in server.get(f"/v1/jobs?filter={query}")], [names[number]])

    return {
        "by_name_ms": trial.median_ms(lambda n: find('Name matches "^{}$"', n), 11),
        "by_group_ms": trial.median_ms(lambda n: find('TaskGroups is not empty and Name == "{}"', n), 11),
    }


@wide("variables", "{} variables, and one request at a time from Python", 500)
def variables(trial: Trial, count: int) -> Figures:
    server, body = trial.server(), {"Items": {"user": "ann", "password": trial.random.randbytes(16).hex()}}
    until(lambda: server.put("/v1/var/app/0", body), "keyring")
    parallel(lambda number: server.put(f"/v1/var/app/{number}", body), range(count))
    same(len(server.get("/v1/vars")), count)
    return {
        "write_ms": trial.median_ms(lambda n: server.put(f"/v1/var/more/{n}", body), 101),
        "read_ms": trial.median_ms(lambda n: same(server.get(f"/v1/var/more/{n}")["Items"], body["Items"]), 101),
        "list_ms": trial.median_ms(lambda n: fetch(server, f"/v1/vars?per_page={2 * count + 101 + n}"), 11),
    }


def restart_with_tls(trial: Trial, server: Agent) -> ssl.SSLContext:
    """Returns what a client needs to trust it."""
    trial.cli(None, "tls", "ca", "create")
    trial.cli(None, "tls", "cert", "create", "-server")
    files = {"ca_file": "nomad-agent-ca", "cert_file": "global-server-nomad", "key_file": "global-server-nomad-key"}
    paths = {setting: f"{trial.folder / name}.pem" for setting, name in files.items()}
    server.stop()
    with open(server.folder / "agent.hcl", "a") as config:
        config.write(block("tls", http=True, rpc=True, **paths))
    server.start()
    return ssl.create_default_context(cafile=paths["ca_file"])


@wide("secure", "{} jobs, with TLS and a token that has a policy", 200)
def secure(trial: Trial, count: int) -> Figures:
    server = trial.server(top=block("acl", enabled=True))
    admin = {"X-Nomad-Token": until(lambda: server.put("/v1/acl/bootstrap"), "bootstrap")["SecretID"]}
    rules = block('namespace "default"', policy="write")
    server.put("/v1/acl/policy/team", {"Name": "team", "Rules": rules}, headers=admin)
    secret = server.put("/v1/acl/token", {"Type": "client", "Policies": ["team"]}, headers=admin)["SecretID"]
    jobs = [trial.job(**STORED) for _ in range(count)]
    parallel(lambda job: server.put("/v1/jobs", {"Job": job}, headers={"X-Nomad-Token": secret}), jobs)
    trust = restart_with_tls(trial, server)

    def status(token: str) -> int:
        connection = http.client.HTTPSConnection("127.0.0.1", server.port, timeout=30, context=trust)
        connection.request("GET", "/v1/jobs", headers={"X-Nomad-Token": token})
        return connection.getresponse().status

    until(lambda: status(secret) == 200, "answer over TLS")
    same(status(""), 403)
    address, header = f"https://127.0.0.1:{server.port}", f"-HX-Nomad-Token: {secret}"
    return {
        "job_per_s": load.read(trial, address, [f"/v1/job/{job['ID']}" for job in jobs], header).per_s,
        "job_list_per_s": load.read(trial, address, ["/v1/jobs"], header).per_s,
        "register_per_s": load.register(trial, address, trial.job(), header).per_s,
    }
