"""Templates: their files, what they watch, and how a task hears of a change."""

import os
import stat
from pathlib import Path

from scenarios.isolation import isolated

from harness.checks import becomes, has, lines, same, stays, throughout, until
from harness.cluster import Agent
from harness.consul import PORT, Consul
from harness.docker import Docker, container
from harness.jobs import IDLE, NO_RETRY, block, constraint, group, job, port, task, update
from harness.lab import Json, Lab, index, scenario
from harness.vault import Vault

LOOP = "while :; do sleep 0.1; done"
LEVEL = '{{ with nomadVar "nomad/jobs/conf" }}LEVEL={{ .level }}{{ end }}\n'


def template(data: str, *inner: str, destination: str = "local/conf", **attributes: object) -> str:
    return block("template", *inner, **{"data": data, "destination": destination, "splay": "0s", **attributes})


def set_level(lab: Lab, level: str) -> None:
    lab.api.put("/v1/var/nomad/jobs/conf", {"Items": {"level": level}})


def events(lab: Lab, alloc: Json, name: str = "main") -> str:
    return "\n".join(f"{e['Type']}: {e['DisplayMessage']}" for e in lab.task_state(alloc, name).get("Events", []))


def folder_of(client: Agent, alloc: Json) -> Path:
    return client.folder / "data" / "alloc" / alloc["ID"]


def placed(lab: Lab, name: str) -> Json:
    return until(lambda: lab.allocs(name), "allocation")[0]


def explains(lab: Lab, name: str, *words: str) -> None:
    """Waits until `why` has these words for a job's allocation."""
    path = f"/v1/why?id={placed(lab, name)['ID']}"
    becomes(lambda: has(lab.api.request("GET", path)[2].decode(), *words), None)


def recorder(lab: Lab, name: str, *inner: str) -> str:
    """A task that copies local/conf to a file of its name when it starts, and on SIGHUP."""
    record = f"cat local/conf >> {lab.out}/{name}"
    return task(f"trap '{record}' HUP; {record}; {LOOP}", *inner, name=name)


@scenario
def change_modes(lab: Lab) -> None:
    """Tasks wait for a variable, saying so, and then follow it in each of the four ways."""
    lab.up()
    script = block("change_script", command="/bin/sh", args=["-c", f"cat local/conf >> {lab.out}/scripted"])
    broken = block("change_script", command="/bin/false", fail_on_error=True)
    tasks = [
        recorder(lab, "signalled", template(LEVEL, change_mode="signal", change_signal="SIGHUP")),
        recorder(lab, "scripted", template(LEVEL, script, change_mode="script")),
        recorder(lab, "quiet", template(LEVEL, change_mode="noop")),
        recorder(lab, "once", template(LEVEL, once=True)),
        task(
            f"echo LEVEL=$LEVEL >> {lab.out}/restarted; {IDLE}",
            block("env", LEVEL="outranked"),
            template(LEVEL, destination="secrets/env", env=True),
            name="restarted",
        ),
    ]
    lab.run(job("conf", group(*tasks)))
    lab.run(job("fragile", group(NO_RETRY, task(IDLE, template(LEVEL, broken, change_mode="script")))))
    lacking = "nomad.var.block(nomad/jobs/conf@default.global), which does not exist"
    explains(lab, "conf", lacking, "troupe var put nomad/jobs/conf KEY=VALUE")
    alloc = placed(lab, "conf")
    becomes(lambda: has(events(lab, alloc, "quiet"), "Template: Missing: nomad.var.block(nomad/jobs/conf@"), None)
    same((lab.states("conf"), lab.processes("conf", "")), (["pending"], {}))

    followers = ("signalled", "scripted", "restarted")
    for seen in (["info"], ["info", "debug"]):
        lab.cli("var", "put", "-force", "nomad/jobs/conf", f"level={seen[-1]}")
        becomes(lambda: [lines(lab.out / name) for name in followers], [[f"LEVEL={s}" for s in seen]] * 3)
        if len(seen) == 1:
            lab.running("fragile")
            becomes(lambda: lines(lab.out / "quiet"), ["LEVEL=info"])
    becomes(lambda: lab.cat(alloc, "quiet/local/conf"), "LEVEL=debug\n")
    becomes(lambda: [lab.task_state(alloc, name)["Restarts"] for name in (*followers, "quiet")], [0, 0, 1, 0])
    same(lines(lab.out / "quiet"), ["LEVEL=info"])
    same(lab.cat(alloc, "once/local/conf"), "LEVEL=info\n")
    becomes(lambda: lab.states("fragile"), ["failed"])
    has(events(lab, placed(lab, "fragile")), "failed to run script /bin/false", "Exit code: 1")


@scenario
def files_and_guards(lab: Lab) -> None:
    """Files get their place, mode and owner, and a template reaches nothing that is not its task's."""
    os.environ["AGENT_ONLY"] = "agent's"
    [client] = lab.up(client=block("template", function_denylist=["sprig_upper"]))
    outside = lab.folder / "outside"
    outside.write_text("the node's")
    first = block("lifecycle", hook="prestart")
    facts = '[[ env "NOMAD_TASK_NAME" ]] [[ env "node.datacenter" ]] <[[ env "AGENT_ONLY" ]]> {{ kept }}'
    good = [
        task("echo '{{ file \"local/facts\" }}!' > ../alloc/source", first, name="first"),
        task(
            "true",
            block("template", source="../alloc/source", destination="$${NOMAD_ALLOC_DIR}/both"),
            template(facts, destination="local/facts", left_delimiter="[[", right_delimiter="]]"),
            template("x", destination="/etc/deep/owned", perms="640", uid=7, gid=9),
        ),
    ]
    lab.run(job("good", group(NO_RETRY, *good), type="batch"))
    link = task(f"ln -s {lab.folder} ../alloc/link", first, name="first")
    failures = {
        "sandbox": (template(f'{{{{ file "{outside}" }}}}'), "does not set disable_file_sandbox"),
        "read-link": (template('{{ file "../alloc/link/outside" }}'), "leads out of its folder"),
        "write-link": (template("x", destination="../alloc/link/outside"), "link"),
        "denied": (template('{{ sprig_upper "a" }}'), "function_denylist names sprig_upper"),
        "strict": (template("\n {{ (sprig_dict).a }}", error_on_missing_key=True), "local/conf:2:5: map has no entry"),
        "env": (template("A=1\nhunter2", env=True), "on line 2 of what was rendered"),
    }
    for name, (bad, _) in failures.items():
        lab.run(job(name, group(NO_RETRY, link, task("true", bad)), type="batch"))

    becomes(lambda: lab.states("good"), ["complete"])
    top = folder_of(client, placed(lab, "good"))
    same((top / "alloc/both").read_text(), "main dc1 <> {{ kept }}!\n")
    owned = (top / "main/etc/deep/owned").stat()
    same((stat.S_IMODE(owned.st_mode), owned.st_uid, owned.st_gid), (0o640, 7, 9))
    for name, (_, cause) in failures.items():
        becomes(lambda: lab.states(name), ["failed"])
        has(events(lab, placed(lab, name)), "Template failed: ", cause)
    same(outside.read_text(), "the node's")
    lab.collect(lambda: lab.get("/v1/allocations"), [])


@scenario
def client_crashes(lab: Lab) -> None:
    """Across kill -9 of the client, each change is acted on once, and nothing else is."""
    [client] = lab.up()
    by_signal = {"change_mode": "signal", "change_signal": "SIGHUP"}
    tasks = [
        recorder(lab, "signalled", template(LEVEL, **by_signal)),
        recorder(lab, "restarted", template(LEVEL), template("{{ sprig_uuidv4 }}", destination="local/random")),
    ]
    lab.run(job("conf", group(*tasks)))
    explains(lab, "conf", "which does not exist")

    def seen() -> list[list[str]]:
        return [[line.removeprefix("LEVEL=") for line in lines(lab.out / name)] for name in ("signalled", "restarted")]

    client.stop()
    client.start()
    set_level(lab, "1")
    becomes(seen, [["1"]] * 2)
    [alloc] = lab.running("conf")
    random = lab.cat(alloc, "restarted/local/random")

    client.stop()
    client.start()
    becomes(lambda: lab.cat(alloc, "restarted/local/random"), random)
    stays(seen, [["1"]] * 2, 1)

    client.stop()
    set_level(lab, "2")
    client.start()
    becomes(seen, [["1", "2"]] * 2)
    same(lab.cat(alloc, "restarted/local/random"), random)

    # Killed between writing a file and the end of its splay.
    splayed = [template(LEVEL, **by_signal, splay="4s")]
    lab.run(job("slow", group(recorder(lab, "slow", *splayed))))
    becomes(lambda: lines(lab.out / "slow"), ["LEVEL=2"])
    written = folder_of(client, placed(lab, "slow")) / "slow/local/conf"
    set_level(lab, "3")
    until(lambda: lines(written) == ["LEVEL=3"], "new file", every=0.005)
    client.stop()
    client.start()
    becomes(lambda: lines(lab.out / "slow"), ["LEVEL=2", "LEVEL=3"])
    stays(lambda: len(lines(lab.out / "slow")), 2, 1)


@scenario
def waits_and_task_restarts(lab: Lab) -> None:
    """`wait` gathers changes, and a restart renders again only what is gone, unless it is told to."""
    [client] = lab.up()
    set_level(lab, "0")
    random = template("{{ sprig_uuidv4 }}\n")
    tasks = [
        recorder(lab, "patient", template(LEVEL, block("wait", min="3s", max="60s"))),
        recorder(lab, "keeps", random),
        recorder(lab, "loses", random),
        recorder(lab, "renews", random, block("restart", render_templates=True)),
    ]
    lab.run(job("conf", group(*tasks)))
    names = ("keeps", "loses", "renews")
    becomes(lambda: [len(lines(lab.out / name)) for name in (*names, "patient")], [1] * 4)
    [alloc] = lab.running("conf")
    set_level(lab, "1")
    stays(lambda: lab.cat(alloc, "patient/local/conf"), "LEVEL=0\n", 0.5)
    set_level(lab, "2")
    (folder_of(client, alloc) / "loses/local/conf").unlink()
    for name in names:
        lab.cli("alloc", "restart", alloc["ID"], name)
    becomes(lambda: [len(lines(lab.out / name)) for name in names], [2] * 3)
    same([len(set(lines(lab.out / name))) for name in names], [1, 2, 2])
    becomes(lambda: lines(lab.out / "patient"), ["LEVEL=0", "LEVEL=2"])


@scenario
def builtin_services(lab: Lab) -> None:
    """With the server's setting, `service` follows the same registry as `nomadService`."""
    lab.up(server='default_service_provider = "nomad"')
    row = '{{ .Address }}:{{ .Port }} {{ .Tags | join "," }}\n{{ end }}'
    lists = {"own": '{{ range nomadService "api" }}', "any": "{{ range services }}{{ range service .Name }}"}
    ends = {"own": "", "any": "{{ end }}"}
    files = [template(lists[k] + row + ends[k], destination=f"local/{k}", change_mode="noop") for k in lists]
    lab.run(job("proxy", group(task(IDLE, *files))))
    [proxy] = lab.running("proxy")
    service = block("service", name="api", port="http", tags=["v1", "n${NOMAD_ALLOC_INDEX}"])
    for count in (2, 1, 0):
        lab.run(job("api", group(update(max_parallel=2), port(), task(IDLE, service), count=count)))
        expected = sorted(f"127.0.0.1:{lab.ports(a)['http']} n{index(a)},v1" for a in lab.running("api", count))
        becomes(lambda: [sorted(lab.cat(proxy, f"main/local/{k}").splitlines()) for k in lists], [expected] * 2)


@scenario
def sticky_updates(lab: Lab) -> None:
    """Each update of a sticky job gets its own file, not its predecessor's, while GC is forced."""
    [client] = lab.up()
    pinned = constraint("node.unique.name", client.name)
    with throughout(lambda: lab.api.put("/v1/system/gc")):
        for n in range(4):
            disk = block("ephemeral_disk", sticky=True, migrate=True)
            lab.run(job("alerts", pinned, group(update(), disk, recorder(lab, "seen", template(f"{n}\n")))))
            becomes(lambda: lines(lab.out / "seen"), [str(i) for i in range(n + 1)])


@scenario
def isolated_tasks(lab: Lab) -> None:
    """A container sees a change to a file that it mounts by itself, and paths are those that a task sees."""
    Docker(lab)
    lab.up()
    set_level(lab, "a long one")
    by_signal = {"change_mode": "signal", "change_signal": "SIGHUP"}

    def showing(path: str) -> str:
        return f"trap 'cat {path}' HUP; cat {path}; {LOOP}"

    tasks = [
        container(
            showing("/etc/app.conf"),
            template(LEVEL, **by_signal),
            config='volumes = ["local/conf:/etc/app.conf:ro"]',
            name="boxed",
        ),
        isolated(
            showing("/alloc/copy"),
            template(LEVEL, change_mode="noop"),
            template(
                '{{ file (print (env "NOMAD_TASK_DIR") "/conf") }}', destination="alloc/copy", perms="600", **by_signal
            ),
            name="jailed",
        ),
    ]
    lab.run(job("conf", group(*tasks)))
    [alloc] = lab.running("conf")

    def shown() -> list[str]:
        return [lab.cat(alloc, f"alloc/logs/{name}.stdout.0") for name in ("boxed", "jailed")]

    expected = ""
    for level in ("a long one", "short", "third"):
        set_level(lab, level)
        expected += f"LEVEL={level}\n"
        becomes(shown, [expected] * 2)


def connections_to_consul() -> int:
    rows = [line.split() for line in lines(Path("/proc/net/tcp"))[1:]]
    return sum(row[2].endswith(f":{PORT:04X}") and row[3] == "01" for row in rows)


@scenario
def consul_keys_and_catalog(lab: Lab) -> None:
    """Tasks share their watches of Consul, and only they wait while it hangs."""
    consul = Consul(lab)
    lab.up(top=consul.config)
    for path, text in {"app/a b": b"1", "app/deep/c": b"2", "app/deep/": b"", "apple": b"3"}.items():
        consul.put(f"/v1/kv/{path.replace(' ', '%20')}", text)
    for name, status in (("db1", "passing"), ("db2", "critical")):
        check = {"TTL": "1h", "Status": status}
        service = {"ID": name, "Name": "db", "Port": 5432, "Tags": ["z", "a"], "Meta": {"role": name}, "Check": check}
        consul.put("/v1/agent/service/register", service)
    answers = {
        '{{ key "app/a b" }} {{ keyOrDefault "no" "d" }} {{ keyExists "no" }}': "1 d false",
        '{{ range ls "app/" }}{{ .Key }}={{ .Value }}{{ end }} {{ tree "app/" | explode | toJSON }}': (
            'a b=1 {"a b":"1","deep":{"c":"2"}}'
        ),
        '{{ range service "a.db" }}{{ .ID }} {{ .Address }}:{{ .Port }} {{ .Tags }} {{ .ServiceMeta.role }}{{ end }}': (
            "db1 127.0.0.1:5432 [a z] db1"
        ),
        '{{ range $tag, $all := service "db" "any" | byTag }}{{ $tag }}{{ len $all }}{{ end }}': "a2z2",
        "{{ range services }}{{ .Name }} {{ end }}{{ datacenters }}": "consul db [dc1]",
        "{{ range nodes }}{{ .Node }}{{ end }} {{ with node }}{{ len .Services }}{{ end }}": "consul-node 3",
    }
    lab.run(job("reader", group(task(IDLE, template("\n".join(answers), change_mode="noop")))))
    [reader] = lab.running("reader")
    becomes(lambda: lab.cat(reader, "main/local/conf").splitlines(), list(answers.values()))

    before = connections_to_consul()
    lab.run(job("many", group(task(IDLE, template('{{ key "apple" }}', change_mode="noop")), count=12)))
    many = lab.running("many", 12)
    assert connections_to_consul() <= before + 3, f"{connections_to_consul()} connections, after {before}"
    consul.put("/v1/kv/apple", b"4")
    becomes(lambda: {lab.cat(alloc, "main/local/conf") for alloc in many}, {"4"})

    consul.put("/v1/kv/late", b"5")
    consul.freeze()
    lab.run(job("stalled", group(task(IDLE, template('{{ key "late" }}')))))
    lab.run(job("free", group(task(IDLE, template("plain")))))
    lab.running("free")
    explains(lab, "stalled", "kv.block(late)", f"Consul at http://{consul.address}")
    lab.cli("alloc", "restart", reader["ID"])
    becomes(lambda: [lab.task_state(reader)[key] for key in ("State", "Restarts")], ["running", 1])
    consul.thaw()
    same(lab.cat(lab.running("stalled")[0], "main/local/conf"), "5")


@scenario
def vault_secrets(lab: Lab) -> None:
    """Both versions of KV, writes and leases work, and a client's restart keeps the credentials."""
    vault = Vault(lab)
    [client] = lab.up(top=vault.config)
    vault.put("/v1/sys/mounts/old", {"type": "kv"})
    vault.put("/v1/old/db", {"password": "hunter1", "ttl": "2s"})
    vault.put("/v1/secret/data/app/db", {"data": {"password": "hunter2"}})
    vault.policy("app", {"secret/*": ["read", "list"], "old/*": ["read"], "auth/token/create": ["update"]})
    reads = (
        '{{ with secret "old/db" }}{{ .Data.password }}{{ end }} {{ secrets "secret/app" }} '
        '{{ (secret "secret/app/db").Data.data.password }} {{ (secret "secret/data/app/db").Data.metadata.version }}\n'
    )

    def login(*terms: str) -> str:
        quoted = " ".join(f'"{term}"' for term in terms)
        return template(f'{{{{ with secret "auth/token/create" {quoted} }}}}{{{{ .Auth.ClientToken }}}}{{{{ end }}}}\n')

    access = block("vault", policies=["app"])
    tasks = [
        recorder(lab, "kv", access, template(reads)),
        recorder(lab, "renewed", access, login("ttl=8s")),
        recorder(lab, "replaced", access, login("ttl=3s", "explicit_max_ttl=4s")),
    ]
    lab.run(job("app", group(*tasks)))
    lab.run(job("denied", group(task(IDLE, access, template('{{ secret "sys/mounts" }}')))))
    lab.run(job("tokenless", group(task(IDLE, template('{{ secret "old/db" }}')))))
    becomes(lambda: lines(lab.out / "kv"), ["hunter1 [db] hunter2 1"])
    [token] = until(lambda: lines(lab.out / "renewed"), "token")
    explains(lab, "denied", "vault.read(sys/mounts)", "permission denied")
    explains(lab, "tokenless", "Add a vault block")
    vault.put("/v1/old/db", {"password": "hunter3", "ttl": "2s"})
    becomes(lambda: lines(lab.out / "kv")[1:], ["hunter3 [db] hunter2 1"])

    client.stop()
    client.start()
    becomes(lambda: len(set(lines(lab.out / "replaced"))) >= 4, True)
    same((lines(lab.out / "renewed"), len(lines(lab.out / "kv"))), ([token], 2))
    assert vault.lookup(token).get("last_renewal_time"), "its lease was not renewed"

    shown = str(lab.get(f"/v1/allocation/{placed(lab, 'app')['ID']}")["TaskStates"]).encode()
    for kept in (client.folder / "agent.log", *(client.folder / "data/client/ledger").iterdir()):
        shown += kept.read_bytes()
    assert b"hunter" not in shown and token.encode() not in shown, "a secret is in an event, a log or the ledger"


@scenario
def vault_leases_and_certificates(lab: Lab) -> None:
    """A lease is renewed until it is revoked, and a certificate is replaced before it expires."""
    vault = Vault(lab)
    lab.up(top=vault.config)
    vault.put("/v1/sys/mounts/leased", {"type": "kv", "options": {"leased_passthrough": "true"}})
    vault.put("/v1/leased/db", {"ttl": "3s"})
    vault.put("/v1/sys/mounts/pki", {"type": "pki"})
    vault.put("/v1/pki/root/generate/internal", {"common_name": "ca", "key_type": "ec", "key_bits": 256})
    vault.put("/v1/pki/roles/web", {"allow_any_name": True, "key_type": "ec", "key_bits": 256, "ttl": "4s"})
    vault.policy("app", {"leased/*": ["read"], "pki/issue/web": ["update"]})
    access = block("vault", policies=["app"])
    issue = '{{ with pkiCert "pki/issue/web" "common_name=web" }}{{ .Cert }}{{ .Key }}{{ end }}'
    tasks = [
        recorder(lab, "leased", access, template('{{ (secret "leased/db").LeaseID }}\n')),
        recorder(lab, "issued", access, template(issue, change_mode="signal")),
    ]
    lab.run(job("app", group(*tasks)))
    [lease] = until(lambda: lines(lab.out / "leased"), "lease")
    becomes(lambda: lines(lab.out / "issued").count("-----BEGIN EC PRIVATE KEY-----") >= 3, True)
    same(lines(lab.out / "leased"), [lease])
    assert vault.put("/v1/sys/leases/lookup", {"lease_id": lease})["data"]["last_renewal"], "it was not renewed"
    vault.put("/v1/sys/leases/revoke", {"lease_id": lease})
    becomes(lambda: len(set(lines(lab.out / "leased"))), 2)


@scenario
def command_and_address_templates(lab: Lab) -> None:
    """An agent binds the address that a template picks, and -t sees Go's types, such as durations and times."""
    lab.up(top=block("addresses", http='{{ GetAllInterfaces | include "flags" "loopback" | attr "address" }}'))
    lab.run(job("web", group(task())))
    [alloc] = lab.running("web")
    shape = "{{ .ID }} {{ (index .TaskGroups 0).RestartPolicy.Delay }} {{ .Periodic }} {{ .Meta }} {{ .Spreads }}"
    same(lab.cli("job", "inspect", "-t", shape, "web"), "web 15s <nil> map[] []\n")
    started = '{{ .TaskStates.main.StartedAt.Format "2006" }} {{ .TaskStates.main.FinishedAt.IsZero }}'
    same(lab.cli("alloc", "status", "-t", started, alloc["ID"]), f"{lab.task_state(alloc)['StartedAt'][:4]} true\n")
    same(lab.cli("node", "status", "-t", "{{ range . }}{{ .Status | sprig_upper }}{{ end }}"), "READY\n")
    has(lab.cli("node", "status", "-t", "{{ nope }}", code=1), "nope")
    has(lab.cli("node", "status", "-json", "-t", "x", code=1), "json")
