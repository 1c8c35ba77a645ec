"""Artifacts, from real web servers and git."""

import gzip
import hashlib
import io
import subprocess
import tarfile
import zipfile
from pathlib import Path

from harness.checks import becomes, has, lines, same
from harness.jobs import NO_RETRY, block, group, job, task
from harness.lab import Lab, scenario
from harness.site import Site


def artifact(source: str, *inner: str, options: dict[str, str] | None = None, **attributes: object) -> str:
    return block("artifact", block("options", **(options or {})), *inner, source=source, **attributes)


def tar(path: Path, *entries: tuple[str, bytes | str]) -> None:
    """Text makes a symbolic link, or a hard one if it starts with "="."""
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as archive:
        for name, content in entries:
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type = tarfile.LNKTYPE if content.startswith("=") else tarfile.SYMTYPE
                entry.linkname = content.lstrip("=")
                archive.addfile(entry)
            else:
                entry.size, entry.mode = len(content), 0o4755
                archive.addfile(entry, io.BytesIO(content))


def outcome(lab: Lab, name: str) -> str:
    """Waits for a batch job to end, and returns its output or why its download failed."""
    becomes(lambda: lab.states(name)[0] in ("complete", "failed"), True)
    [alloc] = lab.allocs(name)
    errors = [e["DownloadError"] for e in lab.task_state(alloc)["Events"] if e["Type"] == "Failed Artifact Download"]
    return errors[0] if errors else lab.cli("alloc", "logs", "-stdout", alloc["ID"])


def fetchers() -> int:
    return len(subprocess.run(["pgrep", "-x", "troupe-fetch"], capture_output=True, check=False).stdout.split())


@scenario
def sources_and_formats(lab: Lab) -> None:
    lab.up()
    site, secure = Site(lab.out / "site"), Site(lab.out / "site", tls=True)
    files, url = site.folder, site.url
    (files / "notes.txt").write_text("plain\n")
    (files / "one.gz").write_bytes(gzip.compress(b"single\n"))
    tar(files / "app.tar.xz", ("./app-1/run", b"echo tar"), ("app-1/same", "=app-1/run"), ("app-1/soft", "run"))
    with zipfile.ZipFile(files / "bundle", "w") as archive:
        archive.writestr("dépôt/zipped", "zip\n")
    digest = hashlib.sha256((files / "app.tar.xz").read_bytes()).hexdigest()
    (files / "SUMS").write_text(f"{'0' * 64}  other\n{digest} *app.tar.xz\n")

    git = "git -c user.name=t -c user.email=t@example.com -c init.defaultBranch=main"
    subprocess.run(
        f"{git} init -q work && cd work && mkdir sub && echo old > sub/version && git add . && {git} commit -qm a &&"
        f"git tag v1 && echo new > sub/version && {git} commit -qam b && git clone -q --bare . ../site/code.git &&"
        "git -C ../site/code.git update-server-info",
        shell=True,
        check=True,
        cwd=lab.out,
    )
    with_password = url.replace("//", "//ann:hidden@")
    script = (
        "cd local; cat notes.txt one dépôt/zipped ../secrets/key ../../alloc/notes.txt v1/version code/sub/version;"
        "sh app/same; sh app/soft; stat -c %a app/run; grep -rl hidden code; ls -A ../.. | wc -l"
    )
    wanted = (
        artifact(f"{url}/notes.txt", block("headers", Team="${NOMAD_JOB_ID}"), options={"token": "a b"}),
        artifact(f"{url}/one.gz"),
        artifact(f"{url}/bundle?archive=zip"),
        artifact(f"{secure.url}/notes.txt", mode="file", destination="secrets/key", insecure=True),
        artifact(f"{url}/notes.txt", destination="${NOMAD_ALLOC_DIR}"),
        artifact(f"git::{url}/code.git//sub?ref=v1", destination="local/v1"),
        artifact(f"git::{with_password}/code.git", destination="local/code"),
        artifact(f"{url}/app.tar.xz//*", options={"checksum": f"file:{url}/SUMS"}, destination="local/app"),
    )
    spec = job("all", group(NO_RETRY, task(script, *wanted)), type="batch")
    lab.run(spec.replace("%{", "%%{"))
    same(
        outcome(lab, "all").split(),
        ["plain", "single", "zip", "plain", "plain", "old", "new", "tar", "tar", "755", "2"],
    )
    same([site.requests[0][0], site.requests[0][1]["Team"]], ["/notes.txt?token=a%20b", "all"])


@scenario
def bad_artifacts_fail_their_task_and_harm_nothing(lab: Lab) -> None:
    lab.up()
    site, secure = Site(lab.out / "site"), Site(lab.out / "site", tls=True)
    files, url = site.folder, site.url
    tar(files / "up.tar", ("../../../../../../../../.." + str(lab.out / "escaped"), b"x"))
    tar(files / "through.tar", ("door", str(lab.out)), ("door/escaped", b"x"))
    tar(files / "hard.tar", ("copy", "=../../../../../../../../etc/hostname"))
    tar(files / "bomb.tar.gz", ("zeros", bytes(12 << 20)))
    cases = {
        "checksum": (artifact(f"{url}/up.tar", options={"checksum": "md5:" + "0" * 32}), "md5 checksum is"),
        "missing": (artifact(f"{url}/none?key=hidden"), "404"),
        "untrusted": (artifact(f"{secure.url}/up.tar"), "certificate"),
        "up": (artifact(f"{url}/up.tar"), "beneath its folder"),
        "through": (artifact(f"{url}/through.tar"), "door"),
        "hard": (artifact(f"{url}/hard.tar"), "beneath its folder"),
        "bomb": (artifact(f"{url}/bomb.tar.gz"), "ephemeral_disk"),
        "local": (artifact("${NOMAD_META_source}"), "not supported"),
    }
    small = block("ephemeral_disk", size=11) + block("meta", source=f"file://{files}/up.tar")
    logs = block("logs", max_files=1, max_file_size=1)
    for name, (wanted, _) in cases.items():
        lab.run(job(name, group(NO_RETRY, small, task("true", wanted, logs)), type="batch"))
    for name, (_, cause) in cases.items():
        said = outcome(lab, name)
        has(said, cause)
        assert "hidden" not in said, said
    assert not (lab.out / "escaped").exists()

    outside = artifact(f"{url}/up.tar", destination="../../other")
    has(lab.run(job("outside", group(task("true", outside))), code=1), "leads out")


@scenario
def a_stalled_download_holds_up_only_its_task(lab: Lab) -> None:
    """It is a named wait, ends with its job or its agent, and is not repeated for a restart."""
    [client] = lab.up()
    site = Site(lab.out / "site")
    (site.folder / "held").write_text("late\n")
    quick = block("restart", attempts=1, delay="10ms", mode="fail")
    for name in ("slow", "stopped"):
        script = f"cat local/held >> {lab.out}/{name}; test $(wc -l < {lab.out}/{name}) = 2"
        lab.run(job(name, group(quick, task(script, artifact(f"{site.url}/held"))), type="batch"))
    becomes(lambda: has(lab.cli("why", "slow"), f"its artifact {site.url}/held is being downloaded"), None)
    lab.run(job("other", group(task())))
    lab.running("other")

    becomes(lambda: [fetchers(), len(site.requests)], [2, 2])
    lab.cli("job", "stop", "-detach", "stopped")
    becomes(lambda: [lab.states("stopped"), fetchers()], [["complete"], 1])
    client.stop()
    becomes(fetchers, 0)
    client.start()
    becomes(lambda: len(site.requests), 3)
    site.release.set()
    becomes(lambda: lab.states("slow"), ["complete"])
    same([lines(lab.out / "slow"), len(site.requests)], [["late", "late"], 3])
    same(list((client.folder / "data" / "alloc").glob("*/.fetch*")), [])
