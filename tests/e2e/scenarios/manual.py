"""The examples in docs/ work, and the links lead somewhere."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness.checks import fetch, same, until
from harness.jobs import IDLE, block, group, job, task
from harness.lab import Lab, scenario

ROOT = Path(__file__).resolve().parents[3]
# Their own scenarios run these pages.
RUN_ELSEWHERE = {"operations", "tools", "moving", "install"}
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if page.stem not in RUN_ELSEWHERE]
WITH_ACLS = {"acl", "tokens"}
ENDLESS = re.compile(r"curl -N|curl .*index=|troupe (console|monitor|gateway|actor trace|node simulate)")
# Where an example that begins with one of these belongs. Any other is of an agent's config.
IN_A_TASK = ("artifact", "identity", "template")
IN_A_GROUP = ("network", "service")


def examples(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def whole_job(text: str) -> str | None:
    first = text.split()[0]
    if first == "check_restart":
        check = block("check", text, type="tcp", interval="10s", timeout="2s")
        return whole_job(block("network", block('port "p"')) + block("service", check, port="p", provider="nomad"))
    if first in IN_A_TASK:
        return job("example", group(task(IDLE, text)))
    if first in IN_A_GROUP:
        return job("example", group(text, task()))
    if first == "group":
        return job("example", text.replace("# ...", task()))
    return text if first in ("job", "variable") else None


@scenario
def hcl_examples_are_valid(lab: Lab) -> None:
    """A piece of a job or of a config is put in a whole one."""
    lab.up_with_acls(0)
    lab.cli("tls", "ca", "create")
    lab.cli("tls", "cert", "create", "-server")
    unguarded = block("acl", enabled=False) + block("tls", rpc=False)
    agent = lab.file(
        'data_dir = "/var/lib/troupe"\nbind_addr = "127.0.0.1"\n' + block("server", enabled=True) + unguarded
    )
    found = [(page, text) for page in PAGES for text in examples(page, "hcl")]
    assert len(found) > 20
    for page, text in found:
        print(page.name, text.splitlines()[0])
        if whole := whole_job(text):
            lab.cli("job", "validate", lab.file(whole))
        elif text.startswith("namespace"):
            lab.cli("acl", "policy", "apply", "example", lab.file(text))
        elif text.startswith("name "):
            lab.cli("namespace", "apply", lab.file(text))
        else:
            lab.cli("config", "validate", agent, lab.file(text.replace("/etc/troupe.d", str(lab.folder))))


class Reader:
    """Someone who types a page's commands into a terminal, beside `troupe agent -dev`."""

    def __init__(self, lab: Lab, page: Path) -> None:
        self.folder = lab.folder / page.stem
        self.folder.mkdir()
        self.env = {**os.environ, "PATH": f"{self.folder}:{Path(lab.binary).parent}:{os.environ['PATH']}"}
        self.env |= {"TMPDIR": str(self.folder), "TERM": "xterm"}
        policy = examples(ROOT / "docs/acl.md", "hcl")[1]
        action = block('action "clear-cache"', command="/bin/true")
        files = {
            "web.nomad.hcl": job("web", group(task())),
            "shop.hcl": job("shop", group(task(IDLE, action, name="db"))),
            "deploy.hcl": policy,
            "shared-db.hcl": policy,
            "gateway.hcl": block("client", servers=["127.0.0.1:4647"]),
            "nodes.json": json.dumps([{"Name": "one"}]),
            **dict.fromkeys(("web.pem", "dump.sql", "psql", "run-backup"), "#!/bin/sh\n"),
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o755)

    @contextlib.contextmanager
    def agent(self, *flags: str) -> Iterator[None]:
        words = ["troupe", "agent", "-dev", "-log-level=error", *flags]
        with subprocess.Popen(words, env=self.env, stdout=subprocess.DEVNULL) as process:
            try:
                until(lambda: "127.0.0.1" in fetch(4646, "/v1/status/leader"), "agent")
                yield
            finally:
                process.send_signal(signal.SIGINT)

    def output(self, line: str) -> str:
        return subprocess.check_output(["bash", "-c", line], cwd=self.folder, env=self.env, text=True).strip()

    def enter(self, line: str) -> str:
        """Checks that a command succeeds, or is still at work after a second if it has no end."""
        screen, terminal = pty.openpty()
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        words = ["bash", "-o", "pipefail", "-c", line.replace("curl ", "curl --fail-with-body --silent ")]
        process = subprocess.Popen(words, cwd=self.folder, env=self.env, start_new_session=True, **streams)
        os.close(terminal)
        os.write(screen, b"exit\n" if line.split("#")[0].strip().endswith("/bin/sh") else b"")
        endless = ENDLESS.match(line)
        shown, deadline = b"", time.monotonic() + (1 if endless else 60)
        with contextlib.suppress(OSError):  # The terminal has closed.
            while select.select([screen], [], [], max(0, deadline - time.monotonic()))[0]:
                shown += os.read(screen, 65536)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        code = process.poll()
        if code is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        os.close(screen)  # Any sooner, and the command might end of the hang-up.
        assert code == 0 or (code is None and endless), f"`{line}` ended with {code}: {shown[-400:]!r}"
        return shown.decode(errors="replace")

    def prepare(self, stem: str) -> dict[str, str]:
        """Makes what the page takes for granted. Returns what the reader would put for its placeholders."""
        if stem in ("acl", "routing"):
            return {"/etc/troupe/": ""}
        if stem == "tokens":
            self.env["NOMAD_TOKEN"] = self.output("troupe acl bootstrap -t '{{.SecretID}}'")
            for name in ("deploy", "logs", "on-call"):
                self.output(f"troupe acl policy apply {name} deploy.hcl")
            return {"ACCESSOR": self.output("troupe acl token create -policy logs -t '{{.AccessorID}}'")}
        self.output("troupe job run -detach shop.hcl && troupe job run -detach web.nomad.hcl")
        running = "troupe job allocs -t '{{range .}}{{if eq .ClientStatus \"running\"}}{{.ID}}{{end}}{{end}}' "
        until(lambda: self.output(running + "shop"), "shop")
        allocation = until(lambda: self.output(running + "web"), "web")
        node = self.output("troupe node status -self -t '{{.ID}}'")
        return {"exec 4f1c": f"exec {allocation[:4]}", "4f1c": node[:4]}


def commands_in(page: Path) -> list[str]:
    """Those that use Troupe, where the others build it. A block that resets ACLs needs a number from an error."""
    blocks = [text for text in examples(page, "sh") if "acl-bootstrap-reset" not in text]
    return [line for text in blocks for line in text.splitlines() if line.startswith(("troupe ", "curl "))]


@scenario
def shell_examples_run(lab: Lab) -> None:
    """Each page has an agent of its own."""
    pages = {page: lines for page in PAGES if (lines := commands_in(page))}
    assert len(pages) > 10
    for page, lines in pages.items():
        reader = Reader(lab, page)
        flags = ["-acl-enabled"] if page.stem in WITH_ACLS else []
        # A gateway takes the agent's port.
        with contextlib.nullcontext() if page.stem == "routing" else reader.agent(*flags):
            placeholders = reader.prepare(page.stem)
            for line in lines:
                for placeholder, value in placeholders.items():
                    line = line.replace(placeholder, value)
                if secret := re.search(r"Secret ID += (\S+)", reader.enter(line)):
                    reader.env.setdefault("NOMAD_TOKEN", secret[1])


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@scenario
def links_lead_somewhere(_: Lab) -> None:
    """And the README leads to every page."""
    broken, from_readme = [], set()
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
            if page.name == "README.md":
                from_readme.add(target)
    same(broken, [])
    same({page.name for page in set(ROOT.glob("docs/*.md")) - from_readme}, set())
