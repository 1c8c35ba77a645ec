"""Every command that Troupe's CLI shares with Nomad's, run with each of them against Troupe."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterator

from harness.checks import becomes, has, same, until
from harness.jobs import block, group, job, port, task, update
from harness.lab import Lab, scenario
from harness.services import BUILT_IN, check, service
from harness.tokens import can


def commands_of(troupe: str, *group_of: str) -> Iterator[str]:
    text = subprocess.check_output([troupe, *group_of, "-help"], text=True)
    members = re.findall(r"^  (\S+)  ", text.partition("\nCommands:\n")[2], re.M)
    if not members:
        yield " ".join(group_of)
    for member in members:
        yield from commands_of(troupe, *group_of, member)


def nomad_has(command: str) -> bool:
    """For a command that it lacks, Nomad prints the help of the nearest group."""
    shown = subprocess.run(["nomad", *command.split(), "-help"], capture_output=True, text=True, check=False)
    usage = re.search(r"^Usage: nomad ((?:[a-z][a-z-]* )*[a-z][a-z-]*)", shown.stdout + shown.stderr, re.M)
    return usage is not None and usage[1].split()[-1] == command.split()[-1]


class Tour:
    """Runs commands, and remembers which."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.lines: list[str] = []

    def __call__(self, line: str, *words: str, **options: object) -> str:
        self.lines.append(line)
        text = self.lab.cli(*shlex.split(line), **options)
        has(text, *words)
        return text

    def shows(self, command: str, operands: str, word: str, flags: str = "", template: str = "") -> None:
        """The word is in what the command prints: plain, with each flag, and through the template."""
        for flag in ("", *flags.split()):
            text = self(f"{command} {flag} {operands}", word)
            assert flag != "-json" or json.loads(text)
        if template:
            self(f"{command} -t '{template}' {operands}", word)

    def has_run(self, command: str) -> bool:
        return any(f"{line} ".startswith(f"{command} ") for line in self.lines)


def each(field: str) -> str:
    return f"{{{{range .}}}}{{{{.{field}}}}} {{{{end}}}}"


def web(version: str) -> str:
    offered = service(check("alive", "tcp", on_update="ignore"), port="http", **BUILT_IN)
    scaling = block("scaling", block("policy", cooldown="1m"), min=1, max=3)
    script = task(f"echo hello {version}; exec sleep 600")
    return job("web", group(update(canary=1, min_healthy_time="10ms"), port(), offered, scaling, script))


def files(run: Tour) -> None:
    run("version", " v")
    run("job init -short one.hcl")
    run("init -short two.hcl")
    run("fmt -check one.hcl two.hcl")
    run(f"config validate {run.lab.api.folder / 'agent.hcl'}", "valid")
    run("tls ca create")
    run("tls ca info nomad-agent-ca.pem", "Common Name")
    run("tls cert create -cli")
    run("tls cert info global-cli-nomad.pem", "cli.global.nomad")
    run("operator gossip keyring generate", "=")
    run("ui -show-url", run.lab.api.address)


def jobs(run: Tour) -> None:
    lab, first = run.lab, run.lab.file(web("a"))
    for prefix in ("", "job "):
        run(f"{prefix}validate {first}", "successful")
        run(f"{prefix}plan -verbose {first}", "1 create", "check-index 0", code=1)
    run(f"job run -check-index 0 -verbose {first}", "successful")
    run(f"job run -check-index 0 {first}", "already exists", code=1)
    run(f"run -detach {lab.file(web('b'))}", "Evaluation ID")
    lab.canaries("web", 1)
    rollout = lab.job("web", "/deployment")["ID"]
    run(f"deployment pause {rollout[:8]}", "paused")
    run(f"deployment resume -detach {rollout[:8]}", "resumed")
    run(f"deployment promote -detach -group app {rollout[:8]}")
    lab.deployed("web", 1)
    run("job revert -detach web 0")
    lab.canaries("web", 1, version=2)
    run(f"deployment fail -detach {lab.deployed('web', 2, 'running')['ID']}", "failed")
    lab.run(web("c"))
    lab.canaries("web", 1, version=3)
    run("job promote -detach web")
    rollout = lab.deployed("web", 3)["ID"][:8]
    [alloc] = lab.running("web")

    run.shows("job status", "web", "running", "-short -evals -all-allocs -verbose")
    run("job status", "web")
    run.shows("job inspect", "web", "web", "-json -version=0", "{{.ID}}")
    run("inspect web", '"Job"')
    run.shows("job history", "web", "3", "-p -full -json -version=3", each("Version"))
    run.shows("job allocs", "web", alloc["ID"][:8], "-all -verbose -json", each("ID"))
    run.shows("job deployments", "web", rollout, "-latest -all -verbose -json", each("ID"))
    run.shows("deployment list", "", rollout, "-verbose -json", each("ID"))
    run.shows("deployment status", rollout, "successful", "-verbose -json -monitor", "{{.Status}}")
    evaluation = alloc["EvalID"][:8]
    run.shows("eval list", "", evaluation, "-verbose -json -job=web -status=complete", each("ID"))
    run("eval list -per-page 1", "-page-token")
    run.shows("eval status", evaluation, "complete", "-verbose -json -monitor", "{{.Status}}")
    for name in ("web", rollout, evaluation, alloc["ID"][:8], alloc["NodeID"][:8]):
        run(f"status {name}", name)

    policy = lab.get("/v1/scaling/policies")[0]["ID"][:8]
    run.shows("scaling policy list", "", policy, "-verbose -json -job=web -type=horizontal", each("ID"))
    run.shows("scaling policy info", policy, "1m", "-verbose -json", "{{.Policy.cooldown}}")
    run("job eval -detach -force-reschedule web", "Created eval ID")
    run("job scale -detach web 2")
    run("job scale -detach web app 4", "maximum", code=1)
    run.shows("job scaling-events", "web", "app", "-verbose")
    lab.deployed("web", 4)

    lab.run(job("often", block("periodic", cron="@yearly"), group(task("true")), type="batch"))
    run("job periodic force often", "complete")
    lab.run(job("asked", block("parameterized", meta_required=["by"]), group(task("true")), type="batch"))
    run("job dispatch -meta by=ann -idempotency-token once asked -", "asked/dispatch-", stdin="payload")
    run("job status often", "often/periodic-")
    run("job status asked", "asked/dispatch-")
    run("job stop -purge -detach often")
    run("stop -detach asked")


def allocations(run: Tour) -> None:
    lab = run.lab
    short = lab.running("web", 2)[0]["ID"][:8]
    run.shows("alloc status", short, "running", "-short -stats -verbose -json", "{{.ClientStatus}}")
    run.shows("alloc checks", short, "alive", "-verbose -json")
    run.shows("alloc logs", short, "hello c", "-stdout -tail -task=main")
    run("logs -job web", "hello c")
    run(f"alloc fs {short} alloc", "logs")
    run(f"alloc fs -stat {short} alloc/logs/main.stdout.0", "main.stdout.0")
    run(f"fs -tail -n 1 {short} alloc/logs/main.stdout.0", "hello c")
    run(f"alloc exec -task main {short} cat", "piped", stdin="piped")
    run("exec -i=false -job web /bin/sh -c 'exit 3'", code=3)
    run(f"alloc signal -s SIGCONT {short}")

    run.shows("service list", "", "site", "-json", "{{range .}}{{range .Services}}{{.ServiceName}}{{end}}{{end}}")
    run.shows("service info", "site", short, "-verbose -json", each("AllocID"))
    run(f"service delete site {lab.get('/v1/service/site')[0]['ID']}", "Successfully")

    def restarts() -> list[int]:
        return [lab.task_state(one)["Restarts"] for one in lab.running("web", 2)]

    run(f"alloc restart {short} main")
    becomes(restarts, [1, 0])
    run("job restart -yes -on-error=fail -group app -task main web", "successfully")
    becomes(restarts, [2, 1])
    run("job restart -on-error=fail -batch-size 0 web", "batch-size", code=1)
    run("job restart -on-error=fail -reschedule -batch-size 100% web", "successfully")
    same(restarts(), [0, 0])
    run(f"alloc stop -no-shutdown-delay {lab.running('web', 2)[0]['ID']}", "complete")


def nodes(run: Tour) -> None:
    client = run.lab.agents[1]
    short = run.lab.node(client)["ID"][:8]
    run.shows("node status", "", short, "-allocs -os -quiet -verbose -json", each("ID"))
    run.shows("node status", short, client.name, "-short -stats -verbose -json", "{{.Name}}")
    run("node status -self", short, via=client)
    run("node config -servers", run.lab.api.rpc, via=client)
    run(f"node config -update-servers {run.lab.api.rpc}", via=client)
    run(f"node meta apply -node-id {short} rack=r7")
    run.shows(f"node meta read -node-id {short}", "", "r7", "-json", "{{.Meta.rack}}")
    run(f"node eligibility -disable {short}", "ineligible")
    run(f"node drain -enable -yes -m why -meta by=ann -deadline 100ms {short}", "omplete")
    run(f"node drain -disable -yes {short}", "unset")

    run("node pool init")
    run("node pool apply pool.nomad.hcl", "example")
    run.shows("node pool list", "", "example", "-json", each("Name"))
    run.shows("node pool info", "example", "example", "-json", "{{.Name}}")
    run.shows("node pool nodes", "default", short, "-verbose -json", each("ID"))
    run.shows("node pool jobs", "default", "web", "-json", each("ID"))
    run("node pool delete example", "example")


def tenants(run: Tour) -> None:
    run("namespace apply -description Tests lab", "lab")
    run.shows("namespace list", "", "lab", "-json", each("Name"))
    run.shows("namespace status", "lab", "Tests", "-json", "{{.Description}}")
    run.shows("namespace inspect", "lab", "Tests", template="{{.Description}}")
    run("namespace delete lab", "lab")

    run("var init -quiet")
    run("var put app/one colour=teal")
    run.shows("var get", "app/one", "teal", "-out=json -out=hcl -out=table -item=colour")
    run.shows("var list", "app", "app/one", "-out=json -out=terse -out=table")
    run("var purge app/one", "app/one")

    run("acl policy apply -description Reads reader -", "reader", stdin=can("read-job"))
    run.shows("acl policy list", "", "reader", "-json", each("Name"))
    run("acl policy info reader", "read-job")
    role = json.loads(run("acl role create -json -name staff -policy reader"))["ID"]
    run(f"acl role update -description Everyone {role}", "Everyone")
    run.shows("acl role list", "", role, "-json", each("ID"))
    run("acl role info -by-name staff", role)
    token = json.loads(run("acl token create -json -name ann -role-name staff -ttl 1h"))
    run(f"acl token update -name bea -policy reader {token['AccessorID']}", "bea")
    run.shows("acl token list", "", token["AccessorID"], "-json", each("AccessorID"))
    run(f"acl token info {token['AccessorID']}", "bea")
    run("acl token self", "bea", token=token["SecretID"])
    for words in (f"token delete {token['AccessorID']}", f"role delete {role}", "policy delete reader"):
        run(f"acl {words}", "eleted")


def operations(run: Tour) -> None:
    lab = run.lab
    run.shows("agent-info", "", "leader", "-json")
    run.shows("server members", "", "server0", "-verbose -json", each("Name"))
    run.shows("operator raft list-peers", "", "leader", "-stale")
    run("operator autopilot get-config", "CleanupDeadServers")
    run("operator scheduler set-config -scheduler-algorithm spread", "updated")
    run.shows("operator scheduler get-config", "", "spread", "-json", "{{.SchedulerConfig.SchedulerAlgorithm}}")
    run.shows("operator metrics", "", "job_summary", "-pretty -json -format=prometheus")
    run("operator api -X PUT /v1/var/raw", "teal", stdin='{"Items": {"colour": "teal"}}')
    same([one["ID"] for one in json.loads(run("operator api -X GET -filter 'ID == web' /v1/jobs?meta=true"))], ["web"])
    run("system gc")
    run("system reconcile summaries")

    retired = run("operator root keyring list -verbose", "active").split()[-3]
    run("operator root keyring rotate -full", "active")
    becomes(lambda: sorted(key["State"] for key in lab.get("/v1/operator/keyring/keys")), ["active", "inactive"])
    run(f"operator root keyring remove {retired}", "Removed")

    run.lines.append("monitor")
    with lab.spawn("monitor", "-log-level", "DEBUG") as monitor:
        heard = subprocess.Popen(["grep", "-qm1", "/v1/regions"], stdin=monitor.stdout)
        until(lambda: lab.get("/v1/regions") and heard.poll() == 0, "a line of the log")
        monitor.kill()

    run("operator snapshot save state.snap")
    run("operator snapshot inspect state.snap", "Index")
    run("operator snapshot restore state.snap", "estored")

    def peers() -> int:
        return len(lab.get("/v1/status/peers"))

    others = [lab.start_server(3, joins=False, top=block("acl", enabled=True)) for _ in range(2)]
    run(f"server join {others[0].serf} {others[1].serf}", "2 ")
    becomes(lambda: [one["Voter"] for one in lab.get("/v1/operator/raft/configuration")["Servers"]], [True] * 3)
    others[1].stop()
    run(f"operator raft remove-peer -peer-address {others[1].rpc}", "Removed")
    run(f"server force-leave {others[1].name}.global")
    becomes(peers, 2)


@scenario
def every_shared_command(lab: Lab) -> None:
    """It fails if Troupe gains one of Nomad's commands that is not run here."""
    settings = block("acl", enabled=True) + block("telemetry", prometheus_metrics=True)
    lab.up(0, top=settings + block("autopilot", server_stabilization_time="100ms"))
    run = Tour(lab)
    lab.token = lab.api.token = json.loads(run("acl bootstrap -json"))["SecretID"]
    lab.add_client(top=settings)
    for part in (files, jobs, allocations, nodes, tenants, operations):
        part(run)
    if lab.cli_binary != lab.binary:
        assert nomad_has("job run") and nomad_has("run") and not nomad_has("job action")
        same([one for one in commands_of(lab.binary) if not run.has_run(one) and nomad_has(one)], ["agent"])
