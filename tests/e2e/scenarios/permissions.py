"""What each token may do and see, over HTTP."""

import base64
import json
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.checks import becomes, has, lines, same, stays, until
from harness.jobs import IDLE, block, constraint, group, job, port, task, update
from harness.lab import Json, Lab, scenario
from harness.tokens import (
    Stream,
    can,
    converse,
    make_token,
    node_secret,
    put_policy,
    secret,
    status,
    text,
    variables,
)

CAPABILITIES = """list-jobs parse-job read-job submit-job dispatch-job read-logs read-fs alloc-exec alloc-node-exec
    alloc-lifecycle list-scaling-policies read-scaling-policy read-job-scaling scale-job csi-write-volume""".split()  # noqa: SIM905
BRIEF_TOKENS = 'acl {\n token_min_expiration_ttl = "1ms"\n}\n'
NODES = block("node", policy="read")


def web(name: str = "web", *inner: str, **attributes: object) -> str:
    """A job with one of everything that a token could be shown, which writes its identity to its log."""
    main = task(f"echo $NOMAD_TOKEN; {IDLE}", block("identity", env=True))
    service = block("service", name=name, port="http", provider="nomad")
    return job(name, group(port(), service, update(), block("scaling", max=3), main), *inner, **attributes)


def identity_of(lab: Lab, alloc: Json) -> str:
    return until(lambda: (log := lab.cat(alloc, "alloc/logs/main.stdout.0")).startswith("ey") and log.strip(), "token")


def bearers(lab: Lab) -> dict[str, set[str]]:
    """Tokens, each with the rights that routes.txt would say it has."""
    kinds = {name: (can(name), f"{name} in-default") for name in CAPABILITIES}
    for what in ("node", "agent", "operator"):
        kinds[f"{what}-read"] = (block(what, policy="read"), f"{what}:read")
        kinds[f"{what}-write"] = (block(what, policy="write"), f"{what}:read {what}:write")
    for what in ("read", "write", "delete"):
        kinds[f"pool-{what}"] = (block('node_pool "gpu"', capabilities=[what]), f"pool:{what}")
    for what in ("list", "read", "write", "destroy"):
        kinds[f"var-{what}"] = (variables("*", what), f"var:{what} in-default")
    every_job = (can("read-job", space="*"), "read-job every-job in-default")
    for name, parts in {
        "host-exec": (kinds["alloc-exec"], kinds["alloc-node-exec"]),
        "lists-and-reads": (kinds["list-jobs"], kinds["read-job"]),
        "pool-nodes": (kinds["pool-read"], kinds["node-read"]),
        "watches": (kinds["operator-read"], kinds["node-read"], every_job),
        "mends": (kinds["operator-write"], kinds["node-read"], every_job),
        "sees-one-namespace": (kinds["operator-write"], kinds["node-read"], kinds["read-job"]),
    }.items():
        kinds[name] = ("".join(part[0] for part in parts), " ".join(part[1] for part in parts))

    def everything(space: str) -> str:
        return can(*CAPABILITIES, space=space) + variables("*", "read", "write", "destroy", space=space)

    kinds["elsewhere"] = (everything("other"), "")
    kinds["denied"] = (everything("*") + can("deny"), "")
    unrelated = block("plugin", policy="read") + block("quota", policy="write")
    kinds["unrelated"] = (unrelated + block('host_volume "*"', policy="write"), "")
    return {secret(lab, name, rules): {"all", "known", "token", *has.split()} for name, (rules, has) in kinds.items()}


@scenario
def every_route_with_every_token(lab: Lab) -> None:
    """Each route of fixtures/routes.txt refuses exactly the bearers that it should, on a server and on a client."""
    [client] = lab.up_with_acls(top=BRIEF_TOKENS)
    lab.api.put("/v1/namespace/other", {"Name": "other"})
    put_policy(lab, "other", NODES)
    for name in ("web", "victim"):
        lab.run(web(name))
    [alloc], [victim] = lab.running("web"), lab.running("victim")
    node, node_key = alloc["NodeID"], node_secret(client, alloc["NodeID"])
    names = {
        "alloc": alloc["ID"],
        "victim": victim["ID"],
        "evaluation": alloc["EvalID"],
        "deployment": lab.deployed("web", 0)["ID"],
        "policy": lab.get("/v1/scaling/policies?job=web")[0]["ID"],
        "accessor": lab.get("/v1/acl/token/self")["AccessorID"],
        "node": node,
        "missing": uuid.uuid4(),
    }
    spare = {"Job": json.loads(lab.cli("job", "run", "-output", lab.file(job("spare", group(task(), count=0)))))["Job"]}
    credentials = {"NodeSecret": node_key, "Task": "main", "Identity": "default"}
    bodies = {
        **dict.fromkeys(("/v1/jobs", "/v1/job/*", "/v1/job/*/plan", "/v1/validate/job"), spare),
        "/v1/var/*": {"Items": {"a": "b"}},
        "/v1/node/pools": {"Name": "gpu"},
        "/v1/search": {"Context": "all"},
        "/v1/client/allocation/*/signal": {"Signal": "SIGWINCH"},
    }

    expired = make_token(lab, "expired", can(*CAPABILITIES), NODES, ExpirationTTL="1ms")["SecretID"]
    own_node = f"node:{node}:{node_key}"
    tokens = {
        "": {"all", "known"},
        str(uuid.uuid4()): {"all"},
        expired: {"all"},
        node_key: {"all"},
        f"node:{node}:{uuid.uuid4()}": {"all"},
        f"node:{node}:": {"all"},
        f"{own_node}:{alloc['ID']}:absent": {"all"},
        identity_of(lab, alloc): {"all", "known", "workload"},
        f"{own_node}:{alloc['ID']}:main": {"all", "known", "workload"},
        own_node: {"all", "known", "node-secret"},
        **bearers(lab),
    }
    routes = [
        row.split() for row in lines(Path(__file__).parent.parent / "fixtures/routes.txt") if row and row[0] != "#"
    ]

    def walk(token: str, rights: set[str], allowed: bool) -> None:
        wrong = []
        for verb, pattern, needs, star, query in ([*row, "", ""][:5] for row in routes):
            is_allowed = any(set(each.split("+")) <= rights for each in needs.split("|"))
            if (is_allowed or (token == lab.token and needs != "node-secret")) != allowed:
                continue
            # Naming a namespace of one's own does not open a record that is in another.
            query += "&namespace=other" if star.startswith("{") else ""
            path = f"{pattern.replace('*', star)}?{query}".format(**names)
            body = credentials if token == own_node and needs == "node-secret" else bodies.get(pattern)
            for via in (lab.api, client):
                if ((got := status(via, token, path, verb, body if verb == "PUT" else None)) != 403) != allowed:
                    wrong.append(f"{verb} {path} on {via.name}: {got}")
        assert not wrong, f"with the rights {sorted(rights)}: {wrong}"

    # What is allowed comes last, as it changes things.
    put_policy(lab, "anonymous", can("list-jobs"), NODES)
    for allowed in (False, True):
        walk("", {"all", "known", "list-jobs", "in-default", "node:read"}, allowed)
    walk(expired, {"all"}, False)
    lab.api.call("DELETE", "/v1/acl/policy/anonymous")
    for allowed in (False, True):
        for token, rights in (*tokens.items(), (lab.token, set())):
            walk(token, rights, allowed)


@scenario
def nothing_shows_of_another_namespace(lab: Lab) -> None:
    """No list, search, stream, metric or explanation tells of what the token may not read, even if it is cached."""
    [client] = lab.up_with_acls(top="telemetry {\n publish_allocation_metrics = true\n}\n")
    lab.api.put("/v1/namespace/hush", {"Name": "hush"})
    lab.api.put("/v1/node/pool/hushpool", {"Name": "hushpool"})
    wide = block('namespace "*"', policy="write") + variables("*", "read", space="*")
    token = secret(lab, "most", wide, can("deny", space="hush"), NODES, block('node_pool "default"', policy="read"))
    events = Stream(lab.api, token, "/v1/event/stream?namespace=*")
    lab.run(web("hushjob", namespace="hush"))
    hidden = until(lambda: lab.get("/v1/job/hushjob/allocations?namespace=hush"), "allocation")[0]
    identity_of(lab, hidden)
    lab.api.put("/v1/var/hushvar?namespace=hush", {"Items": {"a": "b"}})
    lab.api.put("/v1/var/plain", {"Items": {"a": "b"}})
    lab.run(web())
    lab.deployed("web", 0)
    node = hidden["NodeID"]
    marks = ("hush", hidden["ID"][:8], hidden["EvalID"][:8], make_token(lab, "hushpolicy", NODES)["AccessorID"])

    def check(path: str, body: Json | None = None) -> None:
        for via in (lab.api, client):
            whole, shown = (text(via, t, path, "PUT" if body else "GET", body) for t in (lab.token, token))
            assert any(mark in whole for mark in marks), f"{path} has nothing to hide: {whole}"
            assert "denied" not in shown and len(shown) > 20, f"{path} shows nothing: {shown}"
            assert not any(mark in shown for mark in marks), f"{path} leaks: {shown}"

    lists = "jobs allocations evaluations deployments services vars scaling/policies namespaces node/pools metrics"
    for path in (*lists.split(), f"node/{node}/allocations", "node/pool/default/jobs", "acl/policies"):
        check(f"/v1/{path}?namespace=*")
    check("/v1/search?namespace=*", {"Context": "all"})
    same(text(lab.api, token, "/v1/service/hushjob?namespace=*"), "[]")
    same(json.loads(text(lab.api, token, "/v1/evaluations/count?namespace=*")), lab.get("/v1/evaluations/count"))
    same(status(lab.api, token, f"/v1/why?namespace=*&id={hidden['ID']}"), 404)
    same(status(lab.api, token, "/v1/search?namespace=hush", "PUT", {"Context": "jobs"}), 403)
    assert "web" not in text(client, "", "/v1/metrics") + text(lab.api, "", "/v1/metrics")
    until(lambda: '"Topic":"Deployment"' in events.text and '"Topic":"Service"' in events.text, "events")
    assert not any(mark in events.text for mark in marks), events.text
    for topic in ("Job&namespace=hush", "ACLToken", "Node&topic=ACLPolicy"):
        same(status(lab.api, token, f"/v1/event/stream?topic={topic}"), 403)

    lister = secret(lab, "lister", can("list-jobs"))
    probe = "/v1/jobs?filter=TaskGroups+is+not+empty"
    same([len(json.loads(text(lab.api, t, probe))) for t in (token, lister)], [1, 0])
    reader = secret(lab, "reader", can("read-job"))
    same(status(lab.api, reader, f"/v1/why?id={node}"), 404)

    client.stop(signal.SIGKILL)  # So that the drain cannot end.
    lab.api.put(f"/v1/node/{node}/drain", {"DrainSpec": {"Deadline": 600 * 10**9}})
    whole, shown = (text(lab.api, t, f"/v1/why?id={node}") for t in (lab.token, token))
    assert hidden["ID"] in whole and not any(mark in shown for mark in marks), shown
    has(shown, "a namespace that you may not read")
    assert node_secret(client, node) not in whole + json.dumps(lab.get(f"/v1/node/{node}")) + events.text


@scenario
def writes_count_where_they_land(lab: Lab) -> None:
    """The namespace that a write really uses is the one checked, volumes need rights, and writers cannot read."""
    lab.up_with_acls(0)
    lab.api.put("/v1/namespace/prod", {"Name": "prod"})
    token = secret(lab, "dev", can("submit-job", "read-job"), variables("*", "write", "destroy"))

    def spec(*inner: str, **attributes: object) -> Json:
        source = job("web", group(task(), *inner), **attributes)
        return dict(json.loads(lab.cli("job", "run", "-output", lab.file(source)))["Job"])

    def put(path: str, body: Json | None = None) -> int:
        return status(lab.api, token, path, "PUT", body)

    for path in ("/v1/jobs", "/v1/job/web", "/v1/job/web/plan", "/v1/validate/job"):
        same(put(path, {"Job": spec(namespace="prod")}), 403)
        same(put(path, {"Job": spec(), "Namespace": "prod"}), 403)
        same(put(f"{path}?namespace=prod", {"Job": spec(namespace="default")}), 403)
        same(put(f"{path}?namespace=default", {"Job": spec(namespace="prod")}), 200)
    same(put("/v1/var/a", {"Namespace": "prod", "Items": {"a": "b"}}), 403)
    same((lab.get("/v1/jobs?namespace=prod"), lab.get("/v1/vars?namespace=prod")), ([], []))

    shared, owned = (spec(block('volume "v"', type="host", source="data", read_only=only)) for only in (True, False))
    same([put("/v1/jobs", {"Job": each}) for each in (shared, owned)], [403, 403])
    put_policy(lab, "dev", can("submit-job", "read-job"), block('host_volume "d*"', policy="read"))
    same([put("/v1/jobs", {"Job": each}) for each in (shared, owned)], [200, 403])
    lab.api.put("/v1/jobs", {"Job": owned})
    version = lab.job("web")["Version"]
    lab.api.put("/v1/jobs", {"Job": shared})
    same(put("/v1/job/web/revert", {"JobVersion": version}), 403)

    source = {"Source": 'job "web" { consul_token = "canary" }', "Format": "hcl2"}
    has(lab.api.put("/v1/jobs", {"Job": spec() | {"ConsulToken": "canary"}, "Submission": source})["Warnings"], "token")
    assert "canary" not in "".join(text(lab.api, token, f"/v1/job/web{part}") for part in ("", "/submission"))

    token = secret(lab, "writer", variables("*", "write", "destroy"), block('node_pool "a"', policy="write"))
    lab.api.put("/v1/var/a", {"Items": {"key": "canary"}})
    for method, query, body in (
        ("PUT", "cas=1", {"Items": {"a": "b"}}),
        ("DELETE", "cas=1", None),
        ("PUT", "lock-acquire", {}),
    ):
        reply = text(lab.api, token, f"/v1/var/a?{query}", method, body)
        assert '"Path":"a"' in reply and "canary" not in reply, reply
    same([put("/v1/node/pools", {"Name": name}) for name in "ab"], [200, 403])


@scenario
def streams_end_with_their_token(lab: Lab) -> None:
    """Events, logs, monitors, traces, exec and blocking queries end when a token is deleted, cut down or expires."""
    [client] = lab.up_with_acls(top=BRIEF_TOKENS)
    lab.run(web())
    [alloc] = lab.running("web")
    rules = (can("read-job", "list-jobs", "read-logs", "alloc-exec", "alloc-node-exec", space="*"), NODES)
    rules += (block("agent", policy="read"), block("operator", policy="read"))
    kept, deleted, reduced = (make_token(lab, name, *rules) for name in ("kept", "deleted", "reduced"))
    brief = make_token(lab, "brief", *rules, ExpirationTTL="4s")
    paths = (
        "/v1/event/stream",
        f"/v1/client/fs/logs/{alloc['ID']}?task=main&type=stdout&follow=true",
        "/v1/agent/monitor",
        f"/v1/actor/trace?path=client/{alloc['NodeID']}",
    )
    agents = (lab.api, client)
    doomed = [
        Stream(via, t["SecretID"], path) for t in (brief, deleted, reduced) for path in paths[:3] for via in agents
    ]
    doomed += [Stream(via, deleted["SecretID"], paths[3]) for via in agents]
    lasting = [Stream(via, kept["SecretID"], path) for path in paths[:3] for via in agents]
    shell = ("alloc", "exec", "-i=false", "-t=false", alloc["ID"], "tail", "-f", "/dev/null")
    shells = [lab.spawn(*shell, via=via, token=deleted["SecretID"]) for via in agents]
    becomes(lambda: len(lab.processes("web", "tail")), 2)
    with ThreadPoolExecutor() as pool:
        index = lab.api.request("GET", "/v1/jobs")[1]["X-Nomad-Index"]
        lab.deployed("web", 0)
        blocked = pool.submit(status, lab.api, deleted["SecretID"], f"/v1/job/late?index={int(index) + 10**6}&wait=3s")
        time.sleep(0.2)
        lab.api.call("DELETE", f"/v1/acl/token/{deleted['AccessorID']}")
        put_policy(lab, "reduced", can("list-jobs"))
        lab.run(job("late", group(task(), count=0)))
        same(blocked.result(), 403)
    becomes(lambda: [s.is_alive() for s in doomed], [False] * len(doomed), 15)
    assert not any('"Key":"late"' in s.text for s in doomed[6:])
    for each in shells:
        has(each.communicate(timeout=15)[1], "Permission denied")
    becomes(lambda: lab.processes("web", "tail"), {})
    assert all(s.is_alive() for s in lasting) and '"Key":"late"' in lasting[0].text

    command = f'/v1/client/allocation/{alloc["ID"]}/exec?task=main&ws_handshake=true&command=["head","-c3"]'
    typed = {"stdin": {"data": base64.b64encode(b"abc").decode()}}
    for via in agents:
        assert base64.b64encode(b"abc") in converse(via, command, {"version": 1, "auth_token": kept["SecretID"]}, typed)
        for weak in ("", reduced["SecretID"]):
            heard = converse(via, command, {"version": 1, "auth_token": weak}, typed)
            assert b"Permission denied" in heard and b"stdout" not in heard, heard

        def audited() -> list[tuple[str, int]]:
            entries = [json.loads(line)["payload"] for line in lines(via.folder / "data/audit/audit.log")]
            return sorted((e["auth"]["name"], e["response"]["status_code"]) for e in entries[-3:])

        becomes(audited, [("Anonymous Token", 403), ("kept", 101), ("reduced", 403)])


@scenario
def agents_without_a_store_fail_closed(lab: Lab) -> None:
    """A client that was not told of ACLs enforces them, and without servers trusts an answer only for token_ttl."""
    lab.up_with_acls(0)
    ttl = 'acl {\n token_ttl = "3s"\n}\n'
    agents = [lab.add_client(top=ttl), lab.add_gateway([lab.api], ttl)]
    used, unused, deleted = (make_token(lab, name, block("agent", policy="read")) for name in "abc")

    def statuses(token: str) -> list[int]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda via: status(via, token, "/v1/agent/self"), agents))

    becomes(lambda: statuses(deleted["SecretID"]), [200, 200])
    lab.api.call("DELETE", f"/v1/acl/token/{deleted['AccessorID']}")
    same([statuses(token) for token in (deleted["SecretID"], "", used["SecretID"])], [[403] * 2, [403] * 2, [200] * 2])
    for odd in ("x" * 3000, "caf\xe9", "node:", "node:::", f"node:{'x' * 600}:a", "a.b.c"):
        same(statuses(odd), [403, 403])
    lab.api.stop()
    same(statuses(used["SecretID"]), [200, 200])
    with ThreadPoolExecutor() as pool:
        same(list(pool.map(statuses, (unused["SecretID"], deleted["SecretID"]))), [[500, 500]] * 2)
    agents[0].stop()
    agents[0].start()
    with ThreadPoolExecutor() as pool:
        same(list(pool.map(statuses, (used["SecretID"], ""))), [[500, 500]] * 2)
    same([status(via, "", "/v1/metrics") for via in agents], [200, 200])
    lab.api.start()
    becomes(lambda: statuses(unused["SecretID"]), [200, 200])


@scenario
def a_change_counts_at_once_on_every_server(lab: Lab) -> None:
    """A follower neither refuses a new token nor honours a deleted one, and needs no leader to check one."""
    lab.up_with_acls(0, servers=3)
    for _ in range(10):
        token = make_token(lab, "agents", block("agent", policy="read"))
        same([status(via, token["SecretID"], "/v1/agent/self") for via in lab.servers], [200] * 3)
        lab.api.call("DELETE", f"/v1/acl/token/{token['AccessorID']}")
        same([status(via, token["SecretID"], "/v1/agent/self") for via in lab.servers], [403] * 3)
    leader = lab.leader()
    last, other = (s for s in lab.servers if s is not leader)
    for each in (leader, other):
        each.stop()
    for path in ("/v1/agent/self", "/v1/jobs?stale"):
        same([status(last, token, path) for token in (lab.token, "")], [200, 403])
    last.stop()


@scenario
def tasks_and_nodes_have_their_own_rights(lab: Lab) -> None:
    """Templates read with their task's rights, disks migrate, and no node gets what is another's."""
    first, second = lab.up_with_acls(2)
    for path in ("nomad/jobs/rich", "shared/db"):
        lab.api.put(f"/v1/var/{path}", {"Items": {"key": path}})

    def reader(name: str, node: str, *paths: str) -> str:
        data = "".join(f'{{{{ with nomadVar "{path}" }}}}{{{{ .key }}}} {{{{ end }}}}' for path in paths)
        data += '{{ range nomadService "web" }}{{ .Name }}{{ end }}'
        template = block("template", data=data, destination="local/out", change_mode="noop")
        main = task(f"echo {node} >> local/history; {IDLE}", template)
        return job(name, constraint("node.unique.name", node), group(block("ephemeral_disk", migrate=True), main))

    lab.run(web())
    put_policy(lab, "shared", variables("shared/*", "read"), JobACL={"Namespace": "default", "JobID": "rich"})
    lab.run(reader("rich", first.name, "nomad/jobs/rich", "shared/db"))
    [rich] = lab.running("rich")
    becomes(lambda: lab.cat(rich, "main/local/out"), "nomad/jobs/rich shared/db web")
    lab.run(reader("poor", first.name, "shared/db"))
    becomes(lambda: "Permission denied" in lab.get("/v1/why?id=poor")["Summary"], True)
    stays(lambda: lab.states("poor"), ["pending"], 0.5)
    put_policy(
        lab,
        "more",
        variables("shared/*", "read"),
        JobACL={"Namespace": "default", "JobID": "poor", "Group": "app", "Task": "main"},
    )
    lab.running("poor")

    identity = identity_of(lab, lab.running("web")[0])
    paths = ("/v1/var/nomad/jobs/web", "/v1/var/shared/db", "/v1/jobs", "/v1/services")
    same([status(second, identity, path) for path in paths], [404, 403, 403, 200])
    put_policy(lab, "lists", can("list-jobs", space="*"), JobACL={"Namespace": "default", "JobID": "web"})
    same([status(second, identity, path) for path in paths], [404, 403, 200, 200])
    put_policy(lab, "lists", can("deny", space="*"), JobACL={"Namespace": "default", "JobID": "web"})
    same([status(second, identity, path) for path in paths], [403] * 4)

    node = lab.node(second)["ID"]
    key = node_secret(second, node)
    stranger, asked = f"node:{node}:{key}", {"NodeSecret": key, "Task": "main", "Identity": "default"}
    same(status(lab.api, stranger, f"/v1/allocation/{rich['ID']}/identity", "PUT", asked), 403)
    same(status(lab.api, stranger, f"/v1/client/allocation/{rich['ID']}/snapshot"), 403)
    same(status(lab.api, f"{stranger}:{rich['ID']}:main", "/v1/var/nomad/jobs/rich"), 403)
    lab.run(reader("rich", second.name, "nomad/jobs/rich"))
    [moved] = lab.running("rich", version=1)
    becomes(lambda: lab.cat(moved, "main/local/history"), f"{first.name}\n{second.name}\n")


@scenario
def turning_acls_on_disturbs_no_task(lab: Lab) -> None:
    """Templates that shared a watch go on with their own rights, and a client follows without a restart."""
    [client] = lab.up()
    lab.api.put("/v1/var/nomad/jobs/owner", {"Items": {"key": "old"}})
    data = '{{ with nomadVar "nomad/jobs/owner" }}{{ .key }}{{ end }}'
    for name in ("owner", "other"):
        lab.run(job(name, group(task(IDLE, block("template", data=data, destination="local/out", change_mode="noop")))))
    allocs = lab.running("owner") + lab.running("other")
    pids = lab.pids("other", 1)
    lab.api.stop()
    with open(lab.api.folder / "agent.hcl", "a") as config:
        config.write("\nacl {\n enabled = true\n}\n")
    lab.api.start()
    lab.api.token = lab.api.put("/v1/acl/bootstrap")["SecretID"]
    becomes(lambda: status(client, "", f"/v1/client/fs/ls/{allocs[0]['ID']}"), 403)
    lab.api.put("/v1/var/nomad/jobs/owner", {"Items": {"key": "new"}})
    becomes(lambda: lab.cat(allocs[0], "main/local/out"), "new")
    stays(lambda: lab.cat(allocs[1], "main/local/out"), "old", 0.5)
    same(lab.pids("other", 1), pids)
