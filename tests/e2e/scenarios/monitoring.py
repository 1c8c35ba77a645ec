"""What an agent tells of itself and its cluster: events, metrics and its log."""

import contextlib
import http.client
import json
import re
import signal
import subprocess
from collections.abc import Callable

from harness.checks import becomes, has, same, until
from harness.cluster import Agent
from harness.jobs import block, group, job, port, task, update
from harness.lab import Json, Lab, scenario

TELEMETRY = {"prometheus_metrics": True, "publish_allocation_metrics": True, "publish_node_metrics": True}


def subscribe(agent: Agent, query: str = "") -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", agent.port, timeout=20)
    connection.request("GET", f"/v1/event/stream?{query}")
    return connection.getresponse()


def read(stream: http.client.HTTPResponse, last: Callable[[Json], bool]) -> list[Json]:
    events: list[Json] = []
    while not any(map(last, events)):
        events += json.loads(stream.readline()).get("Events", [])
    return events


def of_type(kind: str) -> Callable[[Json], bool]:
    return lambda event: event["Type"] == kind


@scenario
def events_tell_a_life(lab: Lab) -> None:
    """Every topic reports in order, with the state of that moment; filters and resuming agree."""
    [client] = lab.up()
    everything = subscribe(client)
    service = block("service", name="shop", provider="nomad", port="http")
    lab.run(job("web", update(), group(port(), service, task())))
    lab.run(job("noise", group(task())))
    lab.deployed("web", 0)
    lab.api.put("/v1/node/pools", {"Name": "spare"})
    lab.api.call("DELETE", "/v1/node/pool/spare")
    lab.cli("job", "stop", "-detach", "web")
    becomes(lambda: lab.states("web"), ["complete"])
    lab.cli("job", "stop", "-detach", "-purge", "web")
    node = lab.node(client)["ID"]
    lab.cli("node", "eligibility", "-disable", node)
    lab.cli("node", "drain", "-enable", "-yes", "-detach", node)
    events = read(everything, of_type("NodeDrain"))
    same([e["Index"] for e in events], sorted(e["Index"] for e in events))
    assert not any(e["Payload"].get("Node", {}).get("SecretID") for e in events)

    def story(topic: str, field: str) -> list[tuple[str, object]]:
        """Leaves out the other job, and what repeats the step before."""
        own = [e for e in events if e["Topic"] == topic and "noise" not in [e["Key"], *(e["FilterKeys"] or [])]]
        steps = [(e["Type"], e["Payload"][topic][field]) for e in own]
        return [step for step, before in zip(steps, [None, *steps], strict=False) if step != before]

    same(story("Node", "Status")[0], ("NodeRegistration", "initializing"))
    same(story("Node", "Drain")[-2:], [("NodeEligibility", False), ("NodeDrain", True)])
    same(story("NodePool", "Name")[-2:], [("NodePoolUpserted", "spare"), ("NodePoolDeleted", "spare")])
    same(story("Service", "ServiceName"), [("ServiceRegistration", "shop"), ("ServiceDeregistration", "shop")])
    same(story("Deployment", "Status")[-1], ("DeploymentStatusUpdate", "successful"))
    same(story("Evaluation", "Status")[:2], [("JobRegistered", "pending"), ("EvaluationUpdated", "complete")])
    allocation = story("Allocation", "ClientStatus")
    same((allocation[0], allocation[-1]), (("PlanResult", "pending"), ("AllocationUpdated", "complete")))
    assert ("AllocationUpdated", "running") in allocation, allocation
    jobs = [e for e in events if e["Key"] == "web"]
    same((jobs[0]["Type"], jobs[0]["Payload"]["Job"]["Stop"]), ("JobRegistered", False))
    same((jobs[-1]["Type"], jobs[-1]["Payload"].get("Deleted")), ("JobDeregistered", True))

    middle = next(e["Index"] for e in events if e["Type"] == "AllocationUpdated")
    resumed = subscribe(lab.api, f"topic=Allocation:web&topic=Node&index={middle}")
    same(
        read(resumed, of_type("NodeDrain")),
        [
            e
            for e in events
            if e["Index"] >= middle
            and (e["Topic"] == "Node" or (e["Topic"] == "Allocation" and "web" in e["FilterKeys"]))
        ],
    )
    same({e["Namespace"] for e in read(subscribe(lab.api, "namespace=other"), of_type("NodeDrain"))}, {""})


@scenario
def event_settings(lab: Lab) -> None:
    """event_buffer_size bounds what is replayed, and enable_event_broker turns the stream off."""
    lab.up(0, server="event_buffer_size = 2")
    for name in "abcd":
        lab.api.put("/v1/node/pools", {"Name": name})
    replayed, fresh = subscribe(lab.api, "index=1"), subscribe(lab.api, f"index={2**63 - 1}")
    lab.api.put("/v1/node/pools", {"Name": "e"})
    same([e["Key"] for e in read(replayed, lambda e: e["Key"] == "e")], ["c", "d", "e"])
    same([e["Key"] for e in read(fresh, lambda e: e["Key"] == "e")], ["e"])
    [silent] = lab.add_servers(1, region="other", server="enable_event_broker = false")
    status, _, text = silent.request("GET", "/v1/event/stream")
    same((status, b"enable_event_broker" in text), (400, True))


def gauge(agent: Agent, name: str, label: str = "") -> list[float]:
    text = agent.request("GET", "/v1/metrics?format=prometheus")[2].decode()
    return [float(value) for tags, value in re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.M) if label in tags]


@scenario
def metrics_track_the_truth(lab: Lab) -> None:
    """Nomad's gauges are right at once, and promtool objects to nothing but Nomad's own names."""
    [client] = lab.up(top=block("telemetry", use_node_name=True, **TELEMETRY))
    lab.run(job("web", group(task(memory=128), count=2)))
    lab.run(job('hu\\"ge', group(task(memory=10**6))))
    [first, _] = lab.running("web", 2)
    becomes(lambda: gauge(lab.api, "nomad_nomad_job_summary_running", 'job="web"'), [2])
    same(gauge(lab.api, "nomad_nomad_job_summary_queued", 'job="hu\\"ge"'), [1])
    same(gauge(lab.api, "nomad_nomad_blocked_evals_total_blocked", 'host="server0"'), [1])
    same(gauge(lab.api, "nomad_nomad_blocked_evals_job_memory"), [10**6])
    same(gauge(lab.api, "nomad_nomad_job_status_running") + gauge(lab.api, "nomad_nomad_heartbeat_active"), [1, 1])
    same(gauge(lab.api, "troupe_actors", 'kind="allocation"'), [2])
    same(gauge(client, "nomad_client_allocations_running", 'node_status="ready"'), [2])
    same(gauge(client, "nomad_client_allocations_running", 'node_scheduling_eligibility="eligible"'), [2])
    same(gauge(client, "nomad_client_allocated_memory") + gauge(client, "nomad_client_unallocated_cpu"), [256, 99_900])
    same([rss > 0 for rss in gauge(client, "nomad_client_allocs_memory_rss", 'job="web"')], [True, True])
    lab.cli("alloc", "restart", first["ID"])
    becomes(lambda: gauge(client, "nomad_client_allocs_restart", first["ID"]), [1])

    for agent in (lab.api, client):
        text = lab.cli("operator", "metrics", "-format", "prometheus", via=agent)
        lint = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False)
        same([line for line in (lint.stdout + lint.stderr).splitlines() if not line.startswith("nomad_")], [])
        assert lint.returncode in (0, 3), lint  # 1 is for text that it cannot parse
    as_json = json.loads(lab.cli("operator", "metrics"))["Gauges"]
    same(
        [g["Labels"]["job"] for g in as_json if g["Name"] == "nomad.nomad.job_summary.queued" and g["Value"]], ['hu"ge']
    )


@scenario
def telemetry_settings(lab: Lab) -> None:
    """What the telemetry block does not ask for, or filters out, is not published."""
    rules = ["+nomad.nomad", "-nomad.nomad.autopilot", "-nomad.nomad.job_status", "+nomad.nomad.job_status.dead"]
    lab.up(0, top=block("telemetry", disable_hostname=True, filter_default=False, prefix_filter=rules))
    same(
        [(g["Name"], g["Labels"]) for g in lab.get("/v1/metrics")["Gauges"]],
        [
            (f"nomad.nomad.{name}", {})
            for name in ("blocked_evals.total_blocked", "heartbeat.active", "job_status.dead")
        ],
    )
    same(lab.status("/v1/metrics?format=prometheus"), 415)
    names = [g["Name"] for g in lab.add_client().get("/v1/metrics")["Gauges"]]
    assert "troupe.actors" in names and not any(name.startswith("nomad.client") for name in names), names


@scenario
def monitor_and_agent_info(lab: Lab) -> None:
    """`monitor` shows any agent's log at its own level, and what an agent says of itself holds no token."""
    near, far = lab.up(2, top=block("consul", token="hush-hush", address="127.0.0.1:9"))
    node = lab.node(far)["ID"]
    for flags, watched in (((), near), (("-node-id", node[:8]), far), (("-server-id", "leader", "-json"), lab.api)):
        monitor = lab.spawn("monitor", "-log-level", "DEBUG", *flags, via=near)
        with subprocess.Popen(["grep", "-m1", "/v1/marker"], stdin=monitor.stdout, stdout=subprocess.PIPE) as grep:
            until(lambda w=watched, g=grep: w.request("GET", "/v1/marker") and g.poll() is not None, "the line", 20)
            line = grep.stdout.read().decode()
        monitor.kill()
        assert line, (flags, monitor.stderr.read())
        has(json.loads(line)["@level"].upper() if "-json" in flags else line, "DEBUG")
        assert "marker" not in (watched.folder / "agent.log").read_text()
    same(lab.status("/v1/agent/monitor?log_level=loud"), 400)
    same(lab.status("/v1/agent/monitor?server_id=nobody"), 404)

    has(lab.cli("agent-info"), "nomad\n", "  leader = true\n", "raft\n", "runtime\n")
    has(lab.cli("agent-info", via=far), f"  node_id = {node}\n")
    assert b"hush" not in far.request("GET", "/v1/agent/self")[2]
    same(far.get("/v1/agent/self")["config"]["Ports"]["HTTP"], far.port)
    status, _, body = lab.api.request("GET", "/v1/agent/health?type=server&type=client")
    same(
        (status, {role: said["ok"] for role, said in json.loads(body).items()}),
        (500, {"server": True, "client": False}),
    )


@scenario
def open_streams_do_not_hold_an_agent(lab: Lab) -> None:
    """An agent exits cleanly with readers and a command attached, and they all hear of it."""
    [client] = lab.up()
    lab.run(job("web", group(task())))
    [alloc] = lab.running("web")
    events = subscribe(client)
    callers = [lab.spawn("monitor", via=via) for via in (lab.api, client)]
    callers.append(lab.spawn("alloc", "exec", alloc["ID"], "sleep", "500"))
    lab.pids("web", 2)
    for agent in (client, lab.api):
        agent.stop(signal.SIGTERM)
        same(agent.process.returncode, 0)
    same([caller.wait(timeout=10) for caller in callers], [1, 1, 1])
    lab.pids("web", 1)
    with contextlib.suppress(http.client.IncompleteRead):
        raise AssertionError(f"the stream ended as if whole: {events.read()[-80:]!r}")
