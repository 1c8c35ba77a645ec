"""docs/operations.md works as it is written."""

import os
import re
import subprocess
from pathlib import Path

from harness.checks import has, lines, same
from harness.jobs import block
from harness.lab import Lab, scenario
from harness.machines import Machine, machines
from harness.package import OWN_SYSTEM, build_package

PAGE = Path(__file__).resolve().parents[3] / "docs/operations.md"

# The machines have no sshd, systemd or package mirror. These do what the page asks of those.
STAND_INS = {
    "ssh": 'host=${1#root@}; shift; exec "$LAB/$host/enter" "$*"',
    "scp": 'to=${!#}; path=${to#*:}; ssh "${to%%:*}" cp $(realpath -s "${@:1:$#-1}") "${path:-.}"',
    "apt-get": 'dpkg --force-depends --force-confold --install "${!#}" 2> dpkg.log || { cat dpkg.log; exit 1; }',
    "systemctl": """
        cd
        case $1 in
          enable) ;;
          try-restart)
            [ -e agent.pid ] || exit 0
            kill "$(cat agent.pid)"
            while kill -0 "$(cat agent.pid)" 2> /dev/null; do sleep 0.05; done
            echo "restarted $(hostname)" ;;
          *) exit 0 ;;
        esac
        start=$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/troupe.service)
        setsid env -i PATH="$PATH" DOCKER_HOST="$DOCKER_HOST" CONTAINER_HOST="$CONTAINER_HOST" \\
          $start -config "$LAB/cgroup.hcl" >> agent.log 2>&1 < /dev/null &
        echo $! > agent.pid
    """,
}

AFTERWARDS = """
echo "allocations: $(troupe job allocs -t '{{range .}}{{.ClientStatus}}/{{.TaskStates.greet.Restarts}} {{end}}' hello)."
echo "voters: $(troupe operator raft list-peers | grep -c true)"
echo "no token: $(NOMAD_TOKEN= troupe job status hello 2>&1)"
echo "ann: $(NOMAD_TOKEN=$(cat ann.token) troupe operator snapshot save no.snap 2>&1)"
NOMAD_CLIENT_CERT= NOMAD_CLIENT_KEY= troupe job status || echo "no certificate: refused"
"""


def script_of(page: str) -> str:
    """Its commands as they stand. Any other block is a file, which its first line names."""
    steps = []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        name = text.splitlines()[0].removeprefix("# ")
        steps.append(text if language == "sh" else f"cat > {name} <<'END_OF_FILE'\n{text}END_OF_FILE\n")
    return "".join(steps)


def write_program(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\nset -e\n{text}\n")
    path.chmod(0o755)


def make_bare(lab: Lab, machine: Machine) -> None:
    """Gives it a home, and system folders of its own."""
    home = lab.folder / machine.ip
    kept = " ".join(f"{name}=${name}" for name in ("LAB", "DOCKER_HOST", "CONTAINER_HOST"))
    enter = f"{' '.join(machine.enter)} env -i -C {home} {kept} HOME={home} PATH=$LAB/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    write_program(home / "enter", f'exec {enter} bash -c "$1"')
    subprocess.run([*machine.enter, "bash", "-ec", OWN_SYSTEM], check=True)


@scenario
def from_bare_machines(lab: Lab) -> None:
    """Its blocks, word for word, give a cluster that runs a job through restarts and keeps strangers out."""
    hosts = machines("ada", "bob", "cy", "dee")
    for name, text in STAND_INS.items():
        write_program(lab.folder / "bin" / name, text)
    for machine in hosts:
        make_bare(lab, machine)
    (lab.folder / "cgroup.hcl").write_text(block("client", cgroup_parent=lab.folder.name))
    programs = lab.out / "build/release/bin"
    programs.parent.mkdir(parents=True)
    programs.symlink_to(Path(lab.binary).parent)
    build_package(lab, lab.out / "build")

    env = {**os.environ, "LAB": str(lab.folder), "HOME": str(lab.out), "PATH": f"{lab.folder}/bin:/usr/bin:/bin"}
    transcript = lab.folder / "transcript"
    try:
        with transcript.open("w") as out:
            words = ["bash", "-eu", lab.file(script_of(PAGE.read_text()) + AFTERWARDS, ".sh")]
            subprocess.run(words, env=env, cwd=lab.out, stdout=out, stderr=out, timeout=120, check=True)
    finally:
        print(transcript.read_text())
        for machine in hosts:
            print(f"{machine.name}'s log:", *lines(lab.folder / machine.ip / "agent.log")[-15:], sep="\n  ")
            subprocess.run([lab.folder / machine.ip / "enter", "kill -9 $(cat agent.pid)"], env=env, check=False)

    has(transcript.read_text(), "\nWelcome\n", "allocations: running/0 .", "voters: 3", "no certificate: refused")
    same(re.findall(r"^(no token|ann): .*Permission denied", transcript.read_text(), re.MULTILINE), ["no token", "ann"])
    has(transcript.read_text(), *(f"restarted {machine.name}" for machine in hosts))
