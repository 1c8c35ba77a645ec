"""What is installed, by the package or by CMake."""

import os
import re
import subprocess
from pathlib import Path

from harness.checks import has, same
from harness.jobs import block
from harness.lab import Lab, scenario
from harness.package import OWN_SYSTEM, build_folder, build_package

PAGE = Path(__file__).resolve().parents[3] / "docs/install.md"

# The machine has no systemd or package mirror. These do what the page asks of those.
STAND_INS = """
sudo() { "$@"; }
apt() { dpkg --force-depends --install "$2"; }
systemctl() {
  $(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/troupe.service) -config "$LAB/cgroup.hcl" > agent.log 2>&1 &
  until troupe agent-info 2>&1 | grep -q 'Permission denied'; do kill -0 $!; sleep 0.1; done
}
"""

AFTERWARDS = """
echo "no token: $(NOMAD_TOKEN= troupe job status example 2>&1)"
echo "listens on: $(ss -Htln | awk '{print $4}' | sed 's/.::ffff://; s/]//' | sort | xargs)."
MANWIDTH=80 man --warnings troupe 2> warnings | grep -A1 -F 'troupe job run <path>'
echo "warnings: $(cat warnings)."
bash -c 'source /usr/share/bash-completion/bash_completion; _completion_loader troupe; complete -p troupe'
zsh -fc 'autoload -Uz compinit; compinit -D; echo "zsh: $_comps[troupe]"'
troupe job stop example
kill $!
wait $!

mkdir "$LAB/bin"
ln -s /bin/true "$LAB/bin/systemctl"
export PATH=$LAB/bin:$PATH
echo '# Mine' >> /etc/troupe.d/troupe.hcl
dpkg --force-depends --install build/troupe_*.deb
dpkg --remove troupe
echo "config: $(tail -n1 /etc/troupe.d/troupe.hcl)"
dpkg --purge troupe
echo "left: $(ls -d /var/lib/troupe/server /etc/troupe.d /usr/bin/troupe /usr/libexec/troupe 2> /dev/null | xargs)."
"""


@scenario
def installs_and_runs_a_job(lab: Lab) -> None:
    """As docs/install.md has it, through dpkg. Reinstalling keeps the config, and purging keeps the data."""
    package = build_package(lab, lab.out / "build")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    has(depends, "libcaf-core", "libcurl", "tzdata")
    assert "libraft" not in depends, "a stock Debian 12 has only an older one"
    contents = subprocess.check_output(["dpkg-deb", "--contents", package], text=True)
    has(contents, "licences/libraft-dev.txt", "licences/npm-preact.txt", "docs/operations.md", "troupe/troupe-fetch")
    assert re.search(r"^drwx------ root/root .*/etc/troupe.d/$", contents, re.MULTILINE), contents

    (lab.folder / "cgroup.hcl").write_text(block("client", cgroup_parent=lab.folder.name))
    blocks = re.findall(r"^```sh\n(.*?)^```$", PAGE.read_text().partition("\n## Upgrade")[0], re.DOTALL | re.MULTILINE)
    script = OWN_SYSTEM + STAND_INS + "".join(blocks).replace("./dev package\n", "") + AFTERWARDS
    env = {**os.environ, "LAB": str(lab.folder), "HOME": str(lab.out), "PATH": "/usr/sbin:/usr/bin"}
    words = ["unshare", "--mount", "bash", "-e", lab.file(script, ".sh")]
    ran = subprocess.run(words, env=env, cwd=lab.out, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(ran.stdout, *(log.read_text() for log in lab.out.glob("agent.log")))
    same(ran.returncode, 0)
    has(ran.stdout, "\nHello from ", "no token: Error 403", "Run a job, or update one", "warnings: .")
    has(ran.stdout, "listens on: 127.0.0.1:4646 127.0.0.1:4647 127.0.0.1:4648.")
    has(ran.stdout, "complete -F _troupe troupe", "zsh: _troupe", "config: # Mine", "left: /var/lib/troupe/server.")


@scenario
def cmake_installs_beneath_a_prefix(lab: Lab) -> None:
    """The program runs from there, and installing again keeps a config that was changed."""
    prefix = lab.out / "my prefix"
    install = ["cmake", "--install", build_folder(lab), "--prefix", prefix]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    config = prefix / "etc/troupe.d/troupe.hcl"
    subprocess.run([prefix / "bin/troupe", "config", "validate", config], check=True)
    config.write_text("# Mine")
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    same(config.read_text(), "# Mine")
    for path in ("man/man1/troupe.1.gz", "zsh/site-functions/_troupe", "bash-completion/completions/troupe"):
        assert (prefix / "share" / path).stat().st_size > 0
