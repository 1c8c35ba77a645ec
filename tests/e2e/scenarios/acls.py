"""Tokens at work through the CLI."""

import json
import subprocess

from harness.checks import becomes, has, same
from harness.jobs import IDLE, block, group, job, task
from harness.lab import Lab, scenario
from harness.tokens import can, secret, variables


@scenario
def tokens_do_what_their_policies_say(lab: Lab) -> None:
    """A token can do that and no more, through a server or a client, and a change counts at once."""
    [client] = lab.up_with_acls()
    lab.cli("acl", "bootstrap", code=1)

    def token(name: str, rules: str) -> dict[str, str]:
        lab.cli("acl", "policy", "apply", name, lab.file(rules))
        return dict(json.loads(lab.cli("acl", "token", "create", "-json", "-name", name, "-policy", name)))

    reader = token("reader", block('namespace "default"', policy="read"))["SecretID"]
    deployer = token("deployer", can("submit-job", "read-job", "list-jobs", "read-logs"))
    own, spec = deployer["SecretID"], job("web", group(task(f"echo hello; {IDLE}")))
    typo = lab.file(block('namespace "default"', policy="wrte"))
    has(lab.cli("acl", "policy", "apply", "typo", typo, code=1), ":2:10", "wrte")
    for weak in ("", reader):
        has(lab.run(spec, token=weak, code=1), "403")
    same(lab.get("/v1/jobs"), [])
    lab.cli("job", "run", lab.file(job("once", group(task("true")), type="batch")), token=own)
    lab.run(spec, token=own)
    [alloc] = lab.running("web")
    for via in (lab.api, client):
        has(lab.cli("job", "status", "web", token=reader, via=via), alloc["ID"][:8])
        has(lab.cli("alloc", "status", alloc["ID"][:8], token=reader, via=via), "running")
        becomes(lambda: lab.cli("alloc", "logs", "-stdout", alloc["ID"], token=own, via=via), "hello\n")
        for words, weak in (("logs -stdout", reader), ("fs", own), ("restart", own)):
            has(lab.cli("alloc", *words.split(), alloc["ID"], token=weak, via=via, code=1), "Permission denied")
    same(
        client.get("/v1/acl/token/self", headers={"X-Nomad-Token": "", "Authorization": f"Bearer {own}"})["Name"],
        "deployer",
    )
    assert own not in json.dumps(lab.get("/v1/acl/tokens")), "the token list shows secrets"

    lab.cli("acl", "policy", "apply", "reader", lab.file(block('namespace "default"', policy="deny")))
    lab.cli("acl", "token", "delete", deployer["AccessorID"])
    for via in (lab.api, client):
        for lost in (reader, own):
            has(lab.cli("job", "status", "web", token=lost, via=via, code=1), "403")


@scenario
def names_of_nothing_get_a_warning(lab: Lab) -> None:
    lab.up_with_acls(0)
    lab.cli("acl", "policy", "apply", "dev", lab.file(can("read-job")))
    lab.cli("namespace", "apply", "staging")

    def warnings(*words: str) -> list[str]:
        own = [lab.binary, *words]  # Nomad's CLI gives none.
        env = {"NOMAD_ADDR": lab.api.address, "NOMAD_TOKEN": lab.token}
        return subprocess.run(own, env=env, capture_output=True, text=True, check=True).stderr.splitlines()

    [warning] = warnings("acl", "token", "create", "-policy=dev", "-policy=deev")
    has(warning, 'no policy "deev"')
    same(warnings("job", "status", "-namespace=staging"), [])
    same(warnings("job", "status", "-namespace=stagin"), ['Warning: there is no namespace "stagin"'])


@scenario
def roles_add_up_and_denials_win(lab: Lab) -> None:
    """A token has what its roles hold now, and a denied namespace hides its variables from a wildcard."""
    lab.up_with_acls(0)
    lab.cli("namespace", "apply", "prod")
    for space in ("default", "prod"):
        lab.cli("var", "put", "-namespace", space, "app/db", f"where={space}")
    lab.cli("acl", "policy", "apply", "variables", lab.file(variables("*", "read", space="*")))
    lab.cli("acl", "policy", "apply", "no-prod", lab.file(can("deny", space="prod")))
    role = json.loads(lab.cli("acl", "role", "create", "-json", "-name", "staff", "-policy", "variables"))["ID"]
    token = json.loads(lab.cli("acl", "token", "create", "-json", "-role-name", "staff"))["SecretID"]

    def get(space: str, code: int = 0) -> str:
        return lab.cli("var", "get", "-namespace", space, "-item", "where", "app/db", token=token, code=code).strip()

    same([get("default"), get("prod")], ["default", "prod"])
    lab.cli("acl", "role", "update", "-policy", "no-prod", role)
    same(get("default"), "default")
    get("prod", code=1)
    assert "prod" not in lab.cli("var", "list", "-namespace", "*", token=token)
    lab.cli("acl", "role", "delete", role)
    get("default", code=1)


@scenario
def exec_on_the_host_takes_more(lab: Lab) -> None:
    """alloc-exec enters an isolated task, and a raw_exec task takes alloc-node-exec too."""
    [client] = lab.up_with_acls()
    lab.run(job("web", group(task(name="bare"), task(name="boxed").replace("raw_exec", "exec"))))
    [alloc] = lab.running("web")
    becomes(lambda: [lab.task_state(alloc, name)["State"] for name in ("bare", "boxed")], ["running"] * 2)
    writer = block('namespace "default"', policy="write")
    plain, mighty = secret(lab, "plain", writer), secret(lab, "mighty", writer, can("alloc-node-exec"))
    for via in (lab.api, client):
        for name, token, code in (("boxed", plain, 0), ("bare", plain, 1), ("bare", mighty, 0)):
            words = ("alloc", "exec", "-i=false", "-t=false", "-task", name, alloc["ID"], "echo", "inside")
            said = lab.cli(*words, token=token, via=via, code=code)
            assert ("inside" in said) == (code == 0), said
