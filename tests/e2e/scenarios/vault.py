"""Tasks' tokens, against a real Vault."""

import contextlib
import http.server
import json
import signal
import threading
from pathlib import Path

from scenarios.isolation import ended, isolated, stdout

from harness.checks import ApiError, becomes, has, lines, same, stays, until
from harness.cluster import Agent
from harness.jobs import IDLE, NO_RETRY, QUICK_HEARTBEAT, block, group, job, task, wait_for
from harness.lab import Json, Lab, scenario
from harness.vault import ROOT, Vault

USES_POLICIES = block("vault", policies=["app"])
LOGIN_IDENTITY = block("default_identity", aud=["vault.io"], ttl="1h")


def token_of(lab: Lab, name: str) -> str:
    return until(lambda: next((env["VAULT_TOKEN"] for env in lab.processes(name).values()), None), f"token of {name}")


def token_file(client: Agent, alloc: Json) -> Path:
    return client.folder / f"data/alloc/{alloc['ID']}/main/secrets/vault_token"


def servers_token(vault: Vault, period: str) -> str:
    """A token that may do no more than servers need, with the role "tasks"."""
    paths = ["create/tasks", "lookup", "revoke-accessor"]
    vault.policy("servers", {f"auth/token/{path}": ["update"] for path in paths})
    vault.put("/v1/auth/token/roles/tasks", {"allowed_policies": "app,other", "orphan": True, "token_period": period})
    made = vault.put("/v1/auth/token/create-orphan", {"policies": ["servers"], "period": period})
    return str(made["auth"]["client_token"])


@scenario
def tokens_from_policies(lab: Lab) -> None:
    """The servers make, and revoke, tokens for policies that the submitter holds. All are kept alive."""
    vault = Vault(lab)
    own = servers_token(vault, "6s")
    settings = vault.config_with(token=own, create_from_role="tasks", allow_unauthenticated=False)
    lab.api = lab.add_server(server=QUICK_HEARTBEAT, top=settings)
    plain = lab.add_client()
    web = job("web", group(NO_RETRY, task(IDLE, USES_POLICIES)))
    has(lab.run(web, code=1), "-vault-token")
    holder, stranger = (
        vault.put("/v1/auth/token/create", {"policies": [name]})["auth"]["client_token"] for name in ("app", "other")
    )
    has(lab.run(web, f"-vault-token={stranger}", code=1), "lacks policies that the job names: app")
    lab.run(web, f"-vault-token={holder}")
    becomes(lambda: "vault.version" in lab.cli("why", "web"), True)

    client = lab.add_client(top=vault.config_with())
    [alloc] = lab.running("web")
    token = token_of(lab, "web")
    known = vault.lookup(token)
    same((known["policies"], known["meta"]["AllocationID"]), (["app", "default"], alloc["ID"]))
    same((alloc["NodeName"], token_file(client, alloc).read_text()), (client.name, token))
    stays(lambda: (bool(vault.lookup(token)), bool(vault.lookup(own)), token_of(lab, "web")), (True, True, token), 7)

    vault.put("/v1/auth/token/revoke", {"token": token})
    until(lambda: token_of(lab, "web") != token, "restart with a new token")
    token = token_of(lab, "web")
    has(json.dumps(lab.task_state(alloc)), "new Vault token acquired")
    shown = [lab.get(path) for path in ("/v1/agent/self", "/v1/job/web", f"/v1/allocation/{alloc['ID']}")]
    shown += [lab.cat(alloc, "main/secrets/vault_token")] + [lines(a.folder / "agent.log") for a in lab.agents]
    same([secret for secret in (token, own, holder) if secret in json.dumps(shown)], [])

    lab.run(job("greedy", group(NO_RETRY, task(IDLE, block("vault", policies=["servers"])))), f"-vault-token={ROOT}")
    becomes(lambda: lab.states("greedy"), ["failed"])
    has(json.dumps(lab.task_state(lab.allocs("greedy")[0])), "must be subset of")

    vault.put("/v1/auth/token/roles/tasks", {"token_period": "1h"})
    until(lambda: vault.lookup(token)["ttl"] > 60, "long lease")
    lab.power_off(client)
    becomes(lambda: vault.lookup(token), {})
    same(lab.get(f"/v1/node/{lab.node(plain)['ID']}/allocations"), [])


@scenario
def tokens_with_acls_on(lab: Lab) -> None:
    """A node's own secret is enough to get its tasks' tokens."""
    vault = Vault(lab)
    lab.up_with_acls(top=vault.config_with(token=servers_token(vault, "1h"), create_from_role="tasks"))
    lab.run(job("web", group(task(IDLE, USES_POLICIES))))
    same(vault.lookup(token_of(lab, "web"))["policies"], ["app", "default"])


@scenario
def tokens_from_login(lab: Lab) -> None:
    """Tasks log in with identities. A hung Vault holds up only them, and says so."""
    vault = Vault(lab)
    [client] = lab.up(top=vault.config_with(LOGIN_IDENTITY))
    vault.trust(lab.api, token_period="1h")
    becomes(lambda: lab.get(f"/v1/node/{lab.node(client)['ID']}")["Attributes"]["vault.accessible"], "true")

    vault.freeze()
    early = task(
        f"echo $VAULT_TOKEN > {lab.out}/early", block("vault"), block("lifecycle", hook="prestart"), name="init"
    )
    lab.run(job("web", group(early, task(IDLE, block("vault", disable_file=True))), type="system"))
    lab.run(job("plain", group(task())))
    lab.running("plain")
    becomes(lambda: "it needs a Vault token" in lab.cli("why", "web"), True)
    has(" ".join(lab.cli("why", "web").split()), f"Check that Vault answers at {vault.address}")
    vault.thaw()
    [alloc] = lab.running("web")
    token = token_of(lab, "web")
    same(
        (vault.lookup(token)["meta"], token_file(client, alloc).exists()),
        ({"job": "web", "role": "app", "task": "main"}, False),
    )

    # The system job keeps its node, and its task its token, even though Vault cannot be asked.
    vault.freeze()
    client.stop()
    client.start()
    stays(lambda: ([a["ID"] for a in lab.running("web")], token_of(lab, "web")), ([alloc["ID"]], token))
    vault.thaw()

    # The role is missing at first, its tokens cannot outlive 4 s, and a new key signs the login.
    lab.api.put("/v1/operator/keyring/rotate")
    log = lab.out / "tokens"
    script = f"trap 'cat secrets/vault_token >> {log}; echo $VAULT_TOKEN >> {log}' USR1; {wait_for(lab.out / 'never')}"
    lab.run(
        job(
            "brief",
            group(task(script, block("vault", role="brief", env=False, change_mode="signal", change_signal="SIGUSR1"))),
        )
    )
    becomes(lambda: "could not be found" in json.dumps(lab.task_state(lab.allocs("brief")[0])), True)
    vault.role("brief", token_ttl="3s", token_max_ttl="4s")
    until(lambda: len(set(lines(log))) >= 2, "two replaced tokens")
    same(lab.task_state(lab.allocs("brief")[0])["Restarts"], 0)

    same(vault.lookup(lines(lab.out / "early")[0])["meta"]["task"], "init")
    for name in ("web", "brief"):
        lab.cli("job", "stop", "-detach", name)
    becomes(vault.token_count, 0)


@scenario
def isolated_task_over_tls(lab: Lab) -> None:
    """A task that is not root reads its tokens. Vault's certificate counts only with its authority."""
    vault = Vault(lab, tls=True)
    lab.up(top=vault.config_with(token=ROOT, ca_file=vault.ca_file))
    doubter = lab.add_client(top=vault.config_with())
    script = "cat /secrets/vault_token; echo; cat /secrets/nomad_token; echo; echo $VAULT_TOKEN"
    lab.run(job("reader", group(NO_RETRY, isolated(script, USES_POLICIES, block("identity", file=True))), type="batch"))
    in_file, identity, in_variable = stdout(lab, ended(lab, "reader"))
    same((in_file[:4], identity.count("."), in_variable), ("hvs.", 2, in_file))
    becomes(vault.token_count, 0)
    becomes(lambda: "certificate" in (doubter.folder / "agent.log").read_text(), True)
    assert "vault.version" not in lab.get(f"/v1/node/{lab.node(doubter)['ID']}")["Attributes"]


class Gate(http.server.ThreadingHTTPServer):
    """Stands before Vault. A request for the step that `catch` names is held, before or after Vault has it."""

    daemon_threads = True

    def __init__(self, vault: Vault) -> None:
        self.step, self.early = "", False
        self.caught, self.opened = threading.Event(), threading.Event()
        gate = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def relay(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if gate.early and gate.holds(self.path):
                    return
                token = self.headers.get("X-Vault-Token", "")
                try:
                    status, text = (
                        200,
                        json.dumps(vault.call(self.command, self.path, json.loads(body or "null"), token) or {}),
                    )
                except ApiError as error:
                    status, text = error.status, error.body
                gate.holds(self.path)
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    self.wfile.write(text.encode())

            do_GET = do_POST = relay

            def log_message(self, *_: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def holds(self, path: str) -> bool:
        if not self.step or not path.endswith(self.step):
            return False
        self.step = ""
        opened = self.opened
        self.caught.set()
        return opened.wait()

    def catch(self, step: str, early: bool) -> None:
        self.caught, self.opened = threading.Event(), threading.Event()
        self.step, self.early = step, early

    def crash(self, agent: Agent) -> None:
        assert self.caught.wait(30), f"Vault was never asked for {self.step}"
        agent.stop()
        self.opened.set()
        agent.start()


@scenario
def crashes_leave_no_token(lab: Lab) -> None:
    """kill -9 at each call to Vault, before or after it takes effect: the task runs once, and its token ends."""
    vault = Vault(lab)
    gate = Gate(vault)
    address = f"http://127.0.0.1:{gate.server_port}"
    [client] = lab.up(top=block("vault", LOGIN_IDENTITY, enabled=True, address=address, token=ROOT))
    vault.trust(lab.api, token_period="8s")

    for early in (True, False):
        # Only what Vault made and nobody heard of is left to expire, which the login's role makes quick.
        for name, uses, made_by, ended_by, revoker in (
            (f"made-{early}", USES_POLICIES, "create", "revoke-accessor", lab.api),
            (f"login-{early}", block("vault"), "login", "revoke-self", client),
        ):
            gate.catch(made_by, early)
            lab.run(job(name, group(task(f"echo started >> {lab.out / name}; {IDLE}", uses))))
            gate.crash(client)
            [alloc] = lab.running(name)
            token = token_of(lab, name)
            gate.catch("renew-self", early)
            client.stop()
            client.start()
            gate.crash(client)
            same((token_of(lab, name), token_file(client, alloc).read_text()), (token, token))
            assert vault.lookup(token)
            gate.catch(ended_by, early)
            lab.cli("job", "stop", "-detach", name)
            gate.crash(revoker)
            becomes(lambda: vault.lookup(token), {}, 4)
            same(lines(lab.out / name), ["started"])
    becomes(vault.token_count, 0)
    lab.collect(lambda: list((client.folder / "data/alloc").iterdir()), [])


@scenario
def servers_token_is_reloaded(lab: Lab) -> None:
    """A task waits, with the reason, while the servers' token is bad, and goes on once SIGHUP has mended it."""
    vault = Vault(lab)
    lab.up(top=vault.config_with(token="stale-token"))
    has(lab.run(job("web", group(task(IDLE, block("vault")))), code=1), "policies is empty", "default_identity")
    lab.run(job("web", group(task(IDLE, USES_POLICIES))))
    becomes(lambda: "own Vault token cannot be used" in " ".join(lab.cli("why", "web").split()), True)
    config = lab.api.folder / "agent.hcl"
    config.write_text(config.read_text().replace("stale-token", ROOT))
    lab.api.process.send_signal(signal.SIGHUP)
    same(vault.lookup(token_of(lab, "web"))["period"], 72 * 3600)
