"""Tab, in real shells on a real terminal."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.checks import becomes, has, lines, same, until
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario

# Each of these would make the file `ran` if it were taken for code.
ODD = ["a$(>ran)", "b`>ran`", "c'$(>ran)'", 'd"$(>ran)"', "e;>ran", "f:g=h@i!j\\k*~é", "k&{n,o}|#"]


class Shell:
    """An interactive one that has read its start-up file, which the program has changed."""

    def __init__(self, lab: Lab, name: str) -> None:
        self.home, self.turn = lab.out / name, 0
        (self.home / "sub folder").mkdir(parents=True)
        (self.home / "sub folder/web $x.hcl").touch()
        (self.home / f".{name}rc").write_text("PS1='ready> '")
        env = {"HOME": str(self.home), "TERM": "xterm", "LC_ALL": "C.UTF-8", "NOMAD_ADDR": lab.api.address}
        self.env = env | {"PATH": f"{Path(lab.binary).parent}:/usr/bin:/bin"}
        subprocess.run([lab.binary, "-autocomplete-install"], env=self.env, check=True)
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.chdir(self.home)
            os.execvpe(name, [name, "-i"], self.env)
        self.screen = ""
        until(lambda: "ready> " in self.read(), f"prompt of {name}", 60)

    def read(self) -> str:
        while select.select([self.terminal], [], [], 0)[0]:
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        return self.screen

    def words(self, keys: str) -> list[str]:
        """Types `troupe KEYS`, and returns the arguments that the line would then pass."""
        self.turn, self.screen = self.turn + 1, ""
        result, line_start, line_end = self.home / f".{self.turn}", "\x01", "\x05"
        os.write(self.terminal, f"troupe {keys}{line_start}printf '%s\\n' {line_end} END >{result.name}\n".encode())
        try:
            until(lambda: self.read() and lines(result)[-1:] == ["END"] and self.read().count("ready> "), "line", 20)
        except TimeoutError:
            raise AssertionError(f"{keys!r} gave {self.screen!r}") from None
        return lines(result)[1:-1]

    def completes(self, keys: str, *expected: str) -> None:
        """It is tried again, since on a busy machine the answer may come too late."""
        becomes(lambda: self.words(keys), list(expected), 20)


@contextlib.contextmanager
def frozen(process: subprocess.Popen[bytes]) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def try_words(shell: Shell) -> None:
    shell.completes("dep\tprom\t", "deployment", "promote")
    shell.completes("help node po\tap\t", "help", "node", "pool", "apply")
    shell.completes("job run -det\t--check-i\t", "job", "run", "-detach", "--check-index")
    shell.completes("job run -consul-t\t", "job", "run", "-consul-t")
    shell.completes("run su\tw\t", "run", "sub folder/web $x.hcl")
    shell.completes("job plan -var-file=su\tw\t", "job", "plan", "-var-file=sub folder/web $x.hcl")
    shell.completes("job status su\t", "job", "status", "su")


def try_names(shell: Shell, alloc: dict[str, str], deployment: str) -> None:
    shell.completes("job status w\t", "job", "status", "web")
    shell.completes("stop -purge web rep\t", "stop", "-purge", "web", "report")
    shell.completes("job status -namespace p\tin\t", "job", "status", "-namespace", "prod", "inside")
    shell.completes("job status -namespace=p\tin\t", "job", "status", "-namespace=prod", "inside")
    shell.completes("logs -job w\t\t", "logs", "-job", "web", "main")
    shell.completes("alloc restart \t\t", "alloc", "restart", alloc["ID"], "main")
    shell.completes("node drain -enable \t", "node", "drain", "-enable", alloc["NodeID"])
    shell.completes("deployment fail \t", "deployment", "fail", deployment)
    shell.completes(f"eval status {alloc['EvalID'][:7]}\t", "eval", "status", alloc["EvalID"])
    shell.completes(f"why {alloc['ID'][:7]}\t", "why", alloc["ID"])
    shell.completes("node pool info g\t", "node", "pool", "info", "gpu")
    shell.completes("var get ap\t", "var", "get", "app/db")
    # Only the last of these hundreds has no "0" next.
    shell.completes("job status many-\t", "job", "status", "many-")
    for name in ODD:
        for quote in ("", "'", '"'):
            shell.completes(f"job status {quote}{name[0]}\t", "job", "status", name)
    shell.completes("job status f:g=\t", "job", "status", ODD[5])
    shell.completes("job status z\\$\t", "job", "status", "z$1")
    if shell.home.name == "bash":  # What the two names have in common ends in a backslash.
        shell.completes("job status z\t$\t", "job", "status", "z$1")
    assert not (shell.home / "ran").exists()


@scenario
def in_bash_and_zsh(lab: Lab) -> None:
    """Commands, flags, files and live names. A name stays text, and an agent that hangs costs a moment."""
    lab.up()
    lab.run(job("web", group(task())))
    lab.cli("namespace", "apply", "prod")
    lab.api.put("/v1/node/pools", {"Name": "gpu"})
    lab.cli("var", "put", "app/db", "password=1")
    spec = job("report", block("parameterized"), group(task()), type="batch")
    parent = lab.api.put("/v1/jobs/parse", {"JobHCL": spec})
    for name in ["report", *ODD, "z$1", "z;2", *(f"many-0{n}" for n in range(200)), "many-1"]:
        lab.api.put("/v1/jobs", {"Job": parent | {"ID": name, "Name": name}})
    lab.api.put("/v1/jobs?namespace=prod", {"Job": parent | {"ID": "inside"}})
    [alloc] = lab.running("web")
    deployment = lab.job("web", "/deployment")["ID"]

    shells = [Shell(lab, name) for name in ("bash", "zsh")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(try_words, shells))
        list(pool.map(lambda shell: try_names(shell, alloc, deployment), shells))
        with frozen(lab.api.process):
            start = time.monotonic()
            same(list(pool.map(lambda shell: shell.words("job status w\t"), shells)), [["job", "status", "w"]] * 2)
            assert time.monotonic() - start < 9, "it waits for as long as a command would"
    for shell in shells:
        same(shell.words("job status -address=http://127.0.0.1:1 w\t")[-1], "w")
        assert "refused" not in shell.screen and "rror" not in shell.screen, shell.screen


@scenario
def installing_changes_one_line(lab: Lab) -> None:
    """Twice is as once, a linked start-up file stays linked, and uninstalling leaves what was there."""

    def troupe(flag: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([lab.binary, flag], env={"HOME": str(lab.out)}, capture_output=True, text=True)

    refused = troupe("-autocomplete-install")
    same(refused.returncode, 1)
    has(refused.stderr, "~/.bashrc")
    own, before = lab.out / "dotfile", b"\xef\xbb\xbf# \xff\r\nalias l=ls\n"
    own.write_bytes(before)
    (lab.out / ".bashrc").symlink_to(own)
    same([troupe("-autocomplete-install").returncode for _ in range(2)], [0, 0])
    same(own.read_bytes().count(b"troupe completion bash"), 1)
    own.write_bytes(own.read_bytes() + b"alias m=more\n")
    same([troupe("-autocomplete-uninstall").returncode for _ in range(2)], [0, 0])
    same(own.read_bytes(), before + b"alias m=more\n")
    same(sorted(path.name for path in lab.out.iterdir()), [".bashrc", "dotfile"])
