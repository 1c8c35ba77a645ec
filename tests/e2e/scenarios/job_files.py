"""Job files and agent configs, from the command line: `fmt`, refusals, and the examples in configs/."""

import os
import resource
import signal
import subprocess
from pathlib import Path

from harness.checks import becomes, fetch, has, same, until
from harness.jobs import group, job, task
from harness.lab import Lab, scenario

CONFIGS = Path(__file__).resolve().parents[3] / "configs"


def troupe(lab: Lab, *words: object, **options: object) -> tuple[int, str]:
    """Runs a command that needs no agent, or the one at the default address."""
    done = subprocess.run(
        [lab.binary, *map(str, words)], cwd=lab.out, text=True, capture_output=True, timeout=60, check=False, **options
    )
    return done.returncode, done.stdout + done.stderr


@scenario
def fmt_changes_only_what_it_should(lab: Lab) -> None:
    """Files keep their mode, owner and links, and one that cannot be read or written stays whole."""
    (lab.out / "deep").mkdir()
    for name in ("a.hcl", "deep/b.nomad", "notes.txt"):
        (lab.out / name).write_text("a=1 # why\n")
    (lab.out / "deep/loop").symlink_to("..")
    (lab.out / "link.hcl").symlink_to("notes.txt")
    first = lab.out / "a.hcl"
    first.chmod(0o640)
    os.chown(first, 1234, 1234)

    same(troupe(lab, "fmt", "-check", "-recursive"), (1, "a.hcl\ndeep/b.nomad\nlink.hcl\n"))
    same(troupe(lab, "fmt", "-write=false", "deep"), (0, "deep/b.nomad\n"))
    same(troupe(lab, "fmt", "-write=false", "-list=false", "a.hcl"), (0, "a = 1 # why\n"))
    same(troupe(lab, "fmt", "-", input="a=1\n"), (0, "a = 1\n"))
    same(troupe(lab, "fmt", "notes.txt")[0], 1)

    def fill_disk() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4))

    has(troupe(lab, "fmt", "a.hcl", preexec_fn=fill_disk)[1], "Cannot write a.hcl")
    same(first.read_text(), "a=1 # why\n")

    (lab.out / "0.hcl").write_text("a=[\n")
    code, said = troupe(lab, "fmt")
    same(code, 1)
    has(said, "a.hcl\nlink.hcl\n", "0.hcl:2:1: error: ")
    texts = {path.name: path.read_text() for path in lab.out.iterdir() if path.is_file() and not path.is_symlink()}
    same(texts, {"0.hcl": "a=[\n", "a.hcl": "a = 1 # why\n", "notes.txt": "a = 1 # why\n"})
    same((first.stat().st_mode & 0o777, first.stat().st_uid), (0o640, 1234))


@scenario
def a_servers_refusal_points_into_the_file(lab: Lab) -> None:
    """Also for what only the server knows, such as its node pools."""
    lab.up(0)
    good = job("web", group(task()))
    bad = good.replace("{", '{\n  priority = 500\n  type = "servce"\n', 1)
    for words, code in ((("run", "-detach"), 1), (("plan",), 255), (("validate",), 1)):
        said = lab.cli("job", *words, "-", stdin=bad.lstrip(), code=code)
        has(said, "<stdin>:2:3: error: priority is 500", "<stdin>:3:3: error: ", 'did you mean "service"?')
    elsewhere = good.replace("{", '{\n  node_pool = "gpu"\n', 1)
    has(lab.run(elsewhere.lstrip(), code=1), ":2:3: error: ", 'node pool "gpu"')


@scenario
def examples_are_valid_and_formatted(lab: Lab) -> None:
    same(troupe(lab, "fmt", "-check", "-recursive", CONFIGS), (0, ""))
    for path in (CONFIGS / "jobs").glob("*.hcl"):
        same(troupe(lab, "job", "validate", path), (0, "Job validation successful\n"))
    for path in (CONFIGS / "agents").iterdir():
        same(troupe(lab, "config", "validate", path), (0, "Configuration is valid!\n"))


def start(lab: Lab, name: str) -> subprocess.Popen[bytes]:
    config = CONFIGS / f"agents/{name}.hcl"
    return subprocess.Popen(
        [lab.binary, "agent", f"-config={config}", f"-data-dir={lab.folder / name}", f"-node={name}"]
    )


def run_workers(lab: Lab, address: str) -> None:
    flag = f"-address=http://{address}:4646"
    until(lambda: " ready" in troupe(lab, "node", "status", flag)[1], "node", every=0.2)
    same(troupe(lab, "job", "run", flag, "-detach", CONFIGS / "jobs/workers.nomad.hcl")[0], 0)
    becomes(
        lambda: sorted(env["WORKER"] for env in lab.processes("workers").values()), ["images-0", "mail-0", "mail-1"]
    )


@scenario
def single_agent_example(lab: Lab) -> None:
    agent = start(lab, "single")
    run_workers(lab, "127.0.0.1")
    has(fetch(4646, "/v1/jobs"), '"workers"')
    agent.terminate()
    agent.wait(30)
    lab.pids("workers", 3)


@scenario
def cluster_example(lab: Lab) -> None:
    """The client joins the server at the address in the files, and drains when it is stopped."""
    subprocess.run(["ip", "address", "add", "10.0.0.1/32", "dev", "lo"], check=True)
    server, client = start(lab, "server"), start(lab, "client")
    run_workers(lab, "10.0.0.1")
    client.terminate()
    client.wait(60)
    lab.pids("workers", 0)
    server.kill()
