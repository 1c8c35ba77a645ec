"""Snapshots: saving, checking and restoring them, with either CLI."""

import base64
import contextlib
import gzip
import hashlib
import http.client
import io
import json
import shutil
import socket
import struct
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.checks import becomes, has, lines, same, until
from harness.cluster import Agent
from harness.jobs import IDLE, NO_RETRY, block, group, job, task, update, wait_for
from harness.lab import Lab, scenario

PATH = "/v1/operator/snapshot"
OF_NOMAD = Path(__file__).parent.parent / "fixtures/nomad-1.6.3.snap"


def snapshot(lab: Lab, *words: object, **options: object) -> str:
    return lab.cli("operator", "snapshot", *map(str, words), **options)


def troupe_snapshot(lab: Lab, *words: object, code: int = 0) -> str:
    """For what only Troupe's CLI can do. Gives both outputs."""
    env = {"NOMAD_ADDR": lab.api.address, "NOMAD_TOKEN": lab.token}
    done = subprocess.run([lab.binary, "operator", "snapshot", *words], env=env, capture_output=True, text=True)
    assert done.returncode == code, done
    return done.stdout + done.stderr


def jobs(lab: Lab) -> list[str]:
    return [j["ID"] for j in lab.get("/v1/jobs")]


def password(via: Agent) -> str:
    return via.get("/v1/var/db")["Items"]["password"]


def unpack(archive: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def pack(files: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def altered(archive: bytes, chunk: bytes = b"", **meta: object) -> bytes:
    """With one more chunk or another meta, and checksums that are right."""
    files = unpack(archive)
    state = files["state.bin"] + (struct.pack(">Q", len(chunk)) + chunk if chunk else b"")
    described = json.loads(files["meta.json"]) | {"Size": len(state)} | meta
    files = {"meta.json": json.dumps(described).encode(), "state.bin": state}
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    return pack(files | {"SHA256SUMS": sums.encode()})


def row(table: int, key: bytes, value: bytes) -> bytes:
    return struct.pack(">BBHI", table, 0, len(key), len(value)) + key + value


def replace_servers(lab: Lab) -> None:
    """Loses every server with its disk, and starts new ones at the same addresses."""
    for server in lab.servers:
        server.stop()
        shutil.rmtree(server.folder / "data")
    for server in lab.servers:
        server.start()
    until(lambda: lab.get("/v1/status/leader"), "leader")


@scenario
def save_and_restore(lab: Lab) -> None:
    """Through a client and a follower, jobs and variables come back as saved, and watchers hear of it."""
    [client] = lab.up(servers=3)
    follower = next(s for s in lab.servers if s is not lab.leader())
    lab.run(job("kept", group(update(), task())))
    lab.deployed("kept", 0)
    lab.run(job("nightly", block("periodic", cron="0 0 1 1 * 2090"), group(task("true")), type="batch"))
    lab.cli("var", "put", "db", "password=old")
    noise = {f"noise/{n}": base64.b64encode(hashlib.shake_128(bytes(n)).digest(45_000)).decode() for n in range(40)}
    for path, text in noise.items():  # Enough for several chunks.
        lab.api.put(f"/v1/var/{path}", {"Items": {"a": text}})
    pids, backup = lab.pids("kept", 1), lab.out / "backup.snap"
    has(snapshot(lab, "save", backup, via=client), f"State file written to {backup}")
    shown = dict(line.split(None, 1) for line in snapshot(lab, "inspect", backup).splitlines())
    same(int(shown["Size"]), len(unpack(backup.read_bytes())["state.bin"]))

    lab.cli("job", "stop", "-detach", "-purge", "nightly")
    lab.run(job("later", group(update(), task())))
    lab.deployed("later", 0)
    lab.cli("var", "put", "-force", "db", "password=new")
    indexes = {via: int(via.request("GET", "/v1/var/db")[1]["X-Nomad-Index"]) for via in lab.agents}
    stream = http.client.HTTPConnection("127.0.0.1", lab.leader().port, timeout=30)
    stream.request("GET", "/v1/event/stream")
    events = stream.getresponse()
    with ThreadPoolExecutor(4) as pool:
        watchers = [pool.submit(via.request, "GET", f"/v1/var/db?stale&index={at}") for via, at in indexes.items()]
        has(snapshot(lab, "restore", backup, via=client), "Snapshot Restored")
        for watcher in watchers:
            assert int(watcher.result()[1]["X-Nomad-Index"]) > max(indexes.values())
    with contextlib.suppress(http.client.IncompleteRead):
        events.read()

    same((jobs(lab), password(lab.api)), (["kept", "nightly"], "old"))
    same({path: lab.get(f"/v1/var/{path}")["Items"]["a"] for path in noise}, noise)
    lab.pids("later", 0)
    lab.cli("job", "periodic", "force", "-detach", "nightly")
    becomes(lambda: lab.child_counts("nightly"), (0, 0, 1))
    same(set(lab.processes("kept")), pids)

    for server in lab.servers:
        if server is not follower:
            server.stop()
    backup.unlink()
    snapshot(lab, "save", "-stale", backup, via=follower)
    for server in lab.servers:
        if server is not follower:
            server.start()
    lab.leader().put("/v1/var/db", {"Items": {"password": "newer"}})
    snapshot(lab, "restore", backup, via=next(s for s in lab.servers if s is not lab.leader()))
    for server in lab.servers:
        becomes(lambda: server.get("/v1/var/db?stale")["Items"]["password"], "old")


@scenario
def bad_files_change_nothing(lab: Lab) -> None:
    """Each is refused with what is wrong with it."""
    lab.up(0)
    lab.cli("var", "put", "db", "password=old")
    _, headers, good = lab.api.request("GET", PATH)
    same(headers["Digest"], "sha-256=" + base64.b64encode(hashlib.sha256(good).digest()).decode())
    lab.cli("var", "put", "-force", "db", "password=new")
    before = lab.get("/v1/var/db")

    files = unpack(good)
    meta = json.loads(files["meta.json"])
    heads = 3  # The table's number.
    bad = [
        (b"", "not a snapshot"),
        (b'job "web" {}', "not a snapshot"),
        (gzip.compress(b"text" * 500), "not a snapshot"),
        (good[:-200], "cut short"),
        (good[:-1], "cut short"),
        (good[:-8] + bytes(8), "does not decompress"),
        (pack(files | {"state.bin": files["state.bin"].replace(b"aes256", b"aes128")}), "checksums do not match"),
        (pack({name: files[name] for name in ("meta.json", "state.bin")}), "lacks SHA256SUMS"),
        (OF_NOMAD.read_bytes(), "not made by Troupe"),
        (altered(good, Version=meta["Version"] + 1), f"format version {meta['Version'] + 1}"),
        (altered(good, Troupe=meta["Troupe"] | {"Region": "mars"}), 'region "mars"'),
        (altered(good, row(1, b"term", bytes(8))), "those that servers share"),
        (altered(good, row(200, b"a", b"")), "those that servers share"),
        (altered(good, row(heads, b"a", b"\xff")), "a row of heads cannot be read"),
        (altered(good, row(heads, b"a" * 600, b"")), "those that servers share"),
        (altered(good, row(heads, b"a", b"b")[:-1]), "those that servers share"),
    ]
    file = lab.out / "bad.snap"
    for content, complaint in bad:
        file.write_bytes(content)
        has(snapshot(lab, "restore", file, code=1), complaint)
    file.write_bytes(good[:-200])
    snapshot(lab, "inspect", file, code=1)
    same(lab.get("/v1/var/db"), before)
    same(lab.status(PATH, "PUT", altered(good)), 200)
    same(password(lab.api), "old")


@scenario
def files_are_private_and_whole(lab: Lab) -> None:
    """Nothing stays behind on either side, and uploads that are given up free their places."""
    lab.up(0)
    lab.cli("var", "put", "db", "password=plaintext-canary")
    backup, key, data = lab.out / "backup.snap", lab.out / "key", lab.api.folder / "data/server"
    has(troupe_snapshot(lab, "save", backup), "troupe operator snapshot key")
    troupe_snapshot(lab, "key", key)
    saved, exported = backup.read_bytes(), key.read_text()
    [wrapper] = (data / "keystore").iterdir()
    for secret in (b"plaintext-canary", wrapper.read_bytes(), base64.b64encode(wrapper.read_bytes())):
        assert secret not in gzip.decompress(saved)
    lab.api.put("/v1/operator/keyring/rotate?full=true")
    same(lab.get(f"{PATH}/key"), json.loads(exported))
    has(troupe_snapshot(lab, "restore", f"-key={backup}", backup, code=1), "is not a file that")
    has(snapshot(lab, "save", backup, code=1), "already exists")

    with contextlib.ExitStack() as uploads:
        for _ in range(4):
            upload = uploads.enter_context(socket.create_connection(("127.0.0.1", lab.api.port)))
            upload.sendall(f"PUT {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\nabc".encode())
        spools = Path(f"/proc/{lab.api.process.pid}/fd")
        becomes(
            lambda: [f.stat().st_mode & 0o777 for f in spools.iterdir() if "snapshot-" in str(f.readlink())],
            [0o600] * 4,
        )
        same(list(data.glob("snapshot*")), [])
        has(troupe_snapshot(lab, "save", lab.out / "fifth.snap", code=1), "already saving or restoring 4")
    same(backup.read_bytes(), saved)
    same({file.name: file.stat().st_mode & 0o777 for file in lab.out.iterdir()}, {"backup.snap": 0o600, "key": 0o600})
    becomes(lambda: lab.status(PATH), 200)


@scenario
def clients_converge(lab: Lab) -> None:
    """Whatever became of an allocation after the snapshot, servers and clients agree again after a restore."""
    lab.up()
    gate, runs = lab.out / "gate", lab.out / "runs"

    def batch(name: str, script: str) -> str:
        return job(name, group(NO_RETRY, task(f"echo {name} >> {runs}; {script}")), type="batch")

    def tagged(tag: str) -> str:
        return job("updated", group(update(), block("service", name="db", provider="nomad", tags=[tag]), task()))

    def tags() -> list[list[str]]:
        return [instance["Tags"] for instance in lab.get("/v1/service/db")]

    specs = {name: job(name, group(update(), task())) for name in ("restarted", "stopped", "purged")}
    specs |= {name: batch(name, wait_for(gate)) for name in ("finished", "swept")}
    specs |= {"interrupted": batch("interrupted", IDLE), "updated": tagged("old")}
    for spec in specs.values():
        lab.run(spec)
    allocs = {name: lab.running(name)[0] for name in specs}
    for name in ("restarted", "stopped", "purged", "updated"):
        lab.deployed(name, 0)
    snapshot(lab, "save", "backup.snap")

    gate.touch()
    becomes(lambda: lab.states("finished") + lab.states("swept"), ["complete"] * 2)
    until(lambda: lab.status(f"/v1/client/allocation/{allocs['swept']['ID']}/gc") == 200, "collection")
    lab.cli("alloc", "restart", allocs["restarted"]["ID"])
    becomes(lambda: [lab.task_state(allocs["restarted"])[key] for key in ("Restarts", "State")], [1, "running"])
    lab.run(tagged("new"))
    becomes(tags, [["new"]])
    for name in ("stopped", "interrupted", "purged"):
        lab.cli("job", "stop", "-detach", *(["-purge"] if name == "purged" else []), name)
        lab.pids(name, 0)
    becomes(lambda: lab.states("stopped") + lab.states("interrupted"), ["complete"] * 2)
    newcomer = lab.add_client()
    survivors = lab.pids("restarted", 1) | lab.pids("updated", 1)

    snapshot(lab, "restore", "backup.snap")
    becomes(lambda: {n["Name"]: n["Status"] for n in lab.get("/v1/nodes")}[newcomer.name], "ready")
    becomes(lambda: lab.task_state(allocs["restarted"])["Restarts"], 1)
    becomes(tags, [["old"]])
    for name in ("stopped", "purged", "interrupted"):
        lab.pids(name, 1)
        lab.running(name)
    same(lab.states("interrupted"), ["lost", "running"])
    becomes(lambda: lab.states("finished") + lab.states("swept"), ["complete"] * 2)
    # Nothing was left of "swept" that could say it had run.
    same(sorted(lines(runs)), ["finished", "interrupted", "interrupted", "swept", "swept"])
    same(lab.pids("restarted", 1) | lab.pids("updated", 1), survivors)
    lab.run(tagged("newer"))
    becomes(tags, [["newer"]])


@scenario
def onto_fresh_servers(lab: Lab) -> None:
    """With the key, three new servers take over variables, tokens and running tasks, and survive a failover."""
    [client] = lab.up_with_acls(servers=3)
    backup, key, old_token = lab.out / "backup.snap", lab.out / "key", lab.token
    troupe_snapshot(lab, "key", key)
    lab.cli("var", "put", "db", "password=old")
    lab.run(job("web", group(task())))
    [alloc], pids = lab.running("web"), lab.pids("web", 1)
    snapshot(lab, "save", backup)
    same([lab.status(path, token="") for path in (PATH, f"{PATH}/key")], [403, 403])
    shutil.copytree(lab.leader().folder / "data/server/keystore", lab.out / "keystore")

    def use(token: str) -> None:
        lab.token = token
        for agent in lab.agents:
            agent.token = token

    client.stop()
    use("")
    replace_servers(lab)
    use(lab.api.put("/v1/acl/bootstrap")["SecretID"])
    lab.cli("var", "put", "own", "a=b")
    has(snapshot(lab, "restore", backup, code=1), "lack key", "-key=FILE", "keystore")
    same((jobs(lab), [v["Path"] for v in lab.get("/v1/vars")]), ([], ["own"]))
    if lab.cli_binary == lab.binary:
        key.write_bytes(
            b"\xef\xbb\xbf" + json.dumps(json.loads(key.read_text()), indent=2).replace("\n", "\r\n").encode()
        )
        snapshot(lab, "restore", f"-key={key}", backup)
    else:
        shutil.copytree(lab.out / "keystore", lab.leader().folder / "data/server/keystore", dirs_exist_ok=True)
        snapshot(lab, "restore", backup)
    same(lab.status("/v1/jobs"), 403)
    use(old_token)

    lost = lab.leader()
    lost.stop()
    lab.api = lab.leader()
    same(password(lab.api), "old")
    lab.cli("var", "put", "-force", "db", "password=new")
    for server in lab.servers:
        if server is not lost:
            becomes(lambda: server.get("/v1/var/db?stale")["Items"]["password"], "new")
    same(len(lab.get("/v1/status/peers")), 3)
    client.start()
    lab.run(job("next", group(task())))
    lab.running("next")
    same((lab.running("web")[0]["ID"], lab.pids("web", 1)), (alloc["ID"], pids))


@scenario
def without_the_key(lab: Lab) -> None:
    """With no variables, old identities hold and new ones are signed. With some, it takes a flag."""
    [client] = lab.up()
    plain, sealed, key = lab.out / "plain.snap", lab.out / "sealed.snap", lab.out / "key"

    def identity_of_new_job(name: str) -> str:
        lab.run(job(name, group(task(IDLE, block("identity", env=True)))))
        lab.running(name)
        [pid] = lab.pids(name, 1)
        return lab.processes(name)[pid]["NOMAD_TOKEN"]

    old = identity_of_new_job("old")
    snapshot(lab, "save", plain)
    lab.cli("var", "put", "db", "password=old")
    snapshot(lab, "save", sealed)
    troupe_snapshot(lab, "key", key)
    client.stop()
    replace_servers(lab)
    snapshot(lab, "restore", plain)
    client.start()
    for name, token in (("old", old), ("new", identity_of_new_job("new"))):
        lab.cli("var", "put", f"nomad/jobs/{name}", "a=b")
        same(lab.status(f"/v1/var/nomad/jobs/{name}", token=token), 200)

    has(troupe_snapshot(lab, "restore", "-without-key", sealed), "Warning", "1 of the snapshot's variables")
    same(jobs(lab), ["old"])
    has(lab.cli("var", "get", "db", code=1), "cannot be unlocked")
    lab.cli("var", "put", "other", "a=b")
    troupe_snapshot(lab, "restore", f"-key={key}", sealed)
    same(password(lab.api), "old")
