"""Clusters with TLS. The CLI under test makes their certificates, and talks to them."""

import contextlib
import json
import signal
import socket
import ssl
import stat
import subprocess
import time
from pathlib import Path

from harness.checks import becomes, has, same, throughout, until
from harness.cluster import Agent
from harness.consul import Consul
from harness.jobs import IDLE, block, group, job, task
from harness.lab import Lab, scenario
from harness.tls import Authority
from harness.tmux import Terminal


def log_of(agent: Agent) -> str:
    return (agent.folder / "agent.log").read_text()


def hang_up(agent: Agent, awaited: str, old: str = "", new: str = "") -> None:
    """Replaces some of the agent's config, sends SIGHUP, and waits for words in its log."""
    config, start = agent.folder / "agent.hcl", len(log_of(agent))
    config.write_text(config.read_text().replace('"WARN"', '"INFO"').replace(old, new))
    agent.process.send_signal(signal.SIGHUP)
    becomes(lambda: awaited in log_of(agent)[start:], True)


def node_events(lab: Lab, client: Agent) -> list[str]:
    return [event["Message"] for event in lab.get(f"/v1/node/{lab.node(client)['ID']}")["Events"]]


@scenario
def three_servers_and_a_client(lab: Lab) -> None:
    """Jobs, logs, exec, the console and streams work through any agent, and after the leader is lost."""
    [client] = lab.up_with_tls(servers=3)
    lab.run(job("web", group(task(f"echo hello; {IDLE}"))), via=client)
    [alloc] = lab.running("web")
    same(lab.get(f"/v1/node/{alloc['NodeID']}")["TLSEnabled"], True)
    text = "a line of text\n" * 100_000
    for via in (lab.servers[2], client):
        becomes(lambda via=via: lab.cli("alloc", "logs", alloc["ID"], via=via), "hello\n")
        assert lab.cli("alloc", "exec", "-t=false", alloc["ID"], "cat", stdin=text, via=via) == text

    assert lab.authority
    Terminal(lab, "console", env=lab.authority.variables()).shows("web", client.name)

    stream = client.connect()
    stream.request("GET", "/v1/event/stream?topic=Job:other")
    reply = stream.getresponse()
    lab.run(job("other", group(task())))
    until(lambda: b"JobRegistered" in reply.readline(), "event")
    stream.close()

    lab.leader().stop()
    lab.api = lab.leader()
    until(lambda: client.put("/v1/var/a", {"Items": {"b": "c"}}), "write through the client")


@scenario
def over_ipv6(lab: Lab) -> None:
    lab.loopback = "::1"
    [client] = lab.up_with_tls(servers=3)
    named = "-tls-server-name=localhost"
    lab.run(job("web", group(task(f"echo hello; {IDLE}"))), named, via=client)
    [alloc] = lab.running("web")
    becomes(lambda: lab.cli("alloc", "logs", named, alloc["ID"], via=lab.servers[2]), "hello\n")
    same(sorted(lab.get("/v1/status/peers")), [server.rpc for server in lab.servers])
    has(lab.cli("server", "members", named), "::1")

    lab.leader().stop()
    lab.api = lab.leader()
    until(lambda: client.put("/v1/var/a", {"Items": {"b": "c"}}), "write through the client")


@scenario
def a_snapshot_travels_both_ways(lab: Lab) -> None:
    """Over HTTPS to a client, and from there over RPC."""
    [client] = lab.up_with_tls()
    items = {"long": "x" * 60_000}
    for number in range(20):
        lab.api.put(f"/v1/var/{number}", {"Items": items})
    lab.cli("operator", "snapshot", "save", "saved", via=client)
    lab.api.call("DELETE", "/v1/var/7")
    lab.cli("operator", "snapshot", "restore", "saved", via=client)
    becomes(lambda: lab.get("/v1/var/7")["Items"], items)


@scenario
def another_region(lab: Lab) -> None:
    """Regions join and forward to each other, each with certificates of its own names."""
    lab.up_with_tls(0)
    [far] = lab.add_servers(1, region="europe")
    lab.cli("server", "join", far.serf)
    becomes(lambda: lab.get("/v1/regions"), ["europe", "global"])
    until(lambda: lab.api.put("/v1/var/a?region=europe", {"Items": {"b": "c"}}), "write to europe")
    same((far.get("/v1/var/a")["Items"], lab.status("/v1/var/a")), ({"b": "c"}, 404))


@scenario
def cli_flags(lab: Lab) -> None:
    """The CLI checks the agent's certificate and the agent checks the CLI's."""
    lab.up_with_tls(0)
    ours, other = lab.authority, Authority(lab.cli_binary, lab.folder / "other")
    assert ours
    lab.authority = None  # So that no variable is set.
    cert, key = ours.pair("cli")
    shown, trusting = [f"-client-cert={cert}", f"-client-key={key}"], f"-ca-cert={ours.ca}"
    folder = lab.out / "authorities"
    folder.mkdir()
    (folder / "any name").write_bytes(ours.ca.read_bytes().replace(b"\n", b"\r\n"))
    for good in (
        [trusting],
        [f"-ca-path={folder}"],
        ["-tls-skip-verify"],
        [trusting, "-tls-server-name=server.global.nomad"],
    ):
        lab.cli("node", "status", *shown, *good)

    cert, key = other.pair("cli")
    for bad, ours_says, nomads_says in (
        ([*shown, f"-ca-cert={other.ca}"], "unknown CA", "unknown authority"),
        ([*shown, trusting, "-tls-server-name=client.global.nomad"], "-tls-server-name", "not client.global"),
        ([trusting], "-client-cert", "certificate required"),
        ([trusting, f"-client-cert={cert}", f"-client-key={key}"], "-client-cert", "tls: "),
        ([trusting, shown[0], f"-client-key={key}"], "does not match", "does not match"),
        ([f"-address=http://127.0.0.1:{lab.api.port}"], "https://", "https://"),
    ):
        has(lab.cli("node", "status", *bad, code=1), ours_says if lab.cli_binary == lab.binary else nomads_says)
    has(log_of(lab.api), "refused HTTPS from 127.0.0.1", "no certificate", "unknown CA", "plain text")


# Debian's Python has gRPC. It prints the status of a call to each service: one that is let in
# finds no such method.
CALLER = """
import json, os, pathlib, queue, sys, grpc
address, *files = sys.argv[1:]
if files:
    keys = grpc.ssl_channel_credentials(*(pathlib.Path(file).read_bytes() for file in files))
    channel = grpc.secure_channel(address, keys, [("grpc.enable_http_proxy", 0)])
else:
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
calls = [channel.stream_stream(f"/troupe.{name}/Nothing") for name in ("Server", "Federation", "Region")]
print(json.dumps([call(iter(queue.Queue().get, None), timeout=20).code().name for call in calls]))
sys.stdout.flush()
os._exit(0)
"""
IN, DENIED, CUT_OFF = "NOT_FOUND", "PERMISSION_DENIED", "UNAVAILABLE"


def calls(address: str, trusted: Authority | None = None, pair: tuple[str, ...] = ()) -> list[str]:
    files = [str(trusted.ca), *reversed(pair)] if trusted else []
    said = subprocess.run(["/usr/bin/python3", "-c", CALLER, address, *files], check=True, capture_output=True)
    return list(json.loads(said.stdout))


@scenario
def a_certificate_keeps_to_its_role(lab: Lab) -> None:
    """With no verify_server_hostname, on both ports. Each refusal is logged once."""
    lab.up_with_tls(0)
    ours, other = lab.authority, Authority(lab.cli_binary, lab.folder / "other")
    assert ours
    expired = ours.by_openssl("server.global.nomad", days=-1)
    for address in (lab.api.rpc, lab.api.serf):
        same(calls(address, ours, ours.pair("server")), [IN, IN, IN])
        same(calls(address, ours, ours.pair("server", "europe")), [DENIED, IN, DENIED])
        same(calls(address, ours, ours.pair("client")), [IN, DENIED, DENIED])
        same(calls(address, ours, ours.pair("client", "europe")), [DENIED] * 3)
        same(calls(address, ours, ours.pair("cli")), [DENIED] * 3)
        same(calls(address, ours, other.pair("server")), [CUT_OFF] * 3)
        same(calls(address, ours, expired), [CUT_OFF] * 3)
        same(calls(address, ours), [CUT_OFF] * 3)
        same(calls(address), [CUT_OFF] * 3)
    same([log_of(lab.api).count(words) for words in ("unknown CA", "plain text", "expired at")], [1, 1, 1])


@scenario
def an_agent_says_why_it_cannot_join(lab: Lab) -> None:
    lab.up_with_tls(0)
    ours, other = lab.authority, Authority(lab.cli_binary, lab.folder / "other")
    assert ours
    lab.authority = None
    both = lab.out / "both.pem"
    both.write_text(ours.ca.read_text() + other.ca.read_text())
    plain = lab.start_server(1, region="plain")
    posing = lab.start_server(1, region="posing", top=ours.block("client", http=False, verify_server_hostname=False))
    cases = (
        (lab.api, "", "if it requires TLS"),
        (lab.api, other.block("client", http=False), "unknown CA"),
        (lab.api, other.block("client", http=False, ca_file=str(both)), "its log says why"),
        (plain, ours.block("client", http=False), "plain text"),
        (posing, ours.block("client", http=False), "wrong name: it needs server.global.nomad"),
    )
    gateways = {lab.add_gateway([server], config): cause for server, config, cause in cases}
    for gateway, cause in gateways.items():
        becomes(lambda agent=gateway, words=cause: words in log_of(agent), True)


@scenario
def bad_files_stop_the_start(lab: Lab) -> None:
    ours, other = (Authority(lab.cli_binary, lab.folder / name) for name in ("ours", "other"))
    cert, key = ours.by_openssl("server.global.nomad", days=-1)
    for config, cause in (
        (ours.block("server", cert_file=cert, key_file=key), "expired at"),
        (ours.block("server", key_file=key), "does not match"),
        (ours.block("server", key_file=cert), "no private key"),
        (ours.block("server", cert_file=key), "no certificate"),
        (ours.block("server", ca_file="/no/such.pem"), 'ca_file: cannot read "/no/such.pem"'),
        (ours.block("server", ca_file=None), "need ca_file"),
        (ours.block("server", ca_file=str(other.ca)), "unknown CA"),
        (ours.block("client", verify_server_hostname=True), "it needs server.global.nomad"),
        (ours.block("server", tls_cipher_suites="TLS_RSA_WITH_3DES_EDE_CBC_SHA"), '3DES_EDE_CBC_SHA" is not'),
    ):
        text = f'data_dir = "{lab.out}/data"\n' + block("server", enabled=True, bootstrap_expect=1) + config
        words = [lab.binary, "agent", f"-config={lab.file(text)}"]
        done = subprocess.run(words, capture_output=True, text=True, timeout=30, check=False)
        same(done.returncode, 1)
        has(done.stdout + done.stderr, cause)


@scenario
def certificates_from_elsewhere(lab: Lab) -> None:
    """RSA keys under an intermediate CA, in files with a BOM and CRLF."""
    ours = Authority(lab.cli_binary, lab.folder / "tls")
    middle = ours.by_openssl("middle")

    def config(role: str) -> str:
        cert, key = ours.by_openssl(f"{role}.global.nomad", signer=middle)
        for path in map(Path, (cert, key)):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
        return ours.block(role, http=False, cert_file=cert, key_file=key, verify_server_hostname=True)

    lab.api = lab.add_server(top=config("server"))
    lab.add_client(top=config("client"))
    has(log_of(lab.api), "expires in 23 hours")


@scenario
def versions_suites_and_slow_handshakes(lab: Lab) -> None:
    lab.up_with_tls(0, top=block("limits", https_handshake_timeout="1s", rpc_handshake_timeout="1s"))
    ours, ports = lab.authority, (lab.api.port, lab.api.port + 1)
    assert ours

    def agreed(port: int, newest: ssl.TLSVersion) -> str:
        context = ours.context()
        context.maximum_version = newest
        try:
            with context.wrap_socket(socket.create_connection(("127.0.0.1", port))) as secure:
                return str(secure.cipher())
        except OSError:
            return "refused"

    has(agreed(ports[0], ssl.TLSVersion.TLSv1_2), "GCM", "TLSv1.2")
    same(agreed(ports[1], ssl.TLSVersion.TLSv1_2), "refused")
    hang_up(lab.api, "applied", "tls {", 'tls {\ntls_cipher_suites = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"')
    has(agreed(ports[0], ssl.TLSVersion.TLSv1_2), "CHACHA20")
    hang_up(lab.api, "applied", "tls {", 'tls {\ntls_min_version = "tls13"')
    same(agreed(ports[0], ssl.TLSVersion.TLSv1_2), "refused")

    out = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ours.context().wrap_bio(ssl.MemoryBIO(), out).do_handshake()
    hello = out.read()
    for port in ports:
        has(agreed(port, ssl.TLSVersion.TLSv1_3), "TLSv1.3")
        for rest, answer in ((hello[50:], hello[:1]), (b"", b"")):
            with socket.create_connection(("127.0.0.1", port), timeout=4) as slow:
                slow.sendall(hello[:50])
                time.sleep(0.05)
                slow.sendall(rest)
                with contextlib.suppress(*([] if rest else [ConnectionResetError])):
                    same(slow.recv(1), answer)


@scenario
def a_caller_that_leaves_is_noticed(lab: Lab) -> None:
    """TLS says goodbye in bytes, which must not be taken for another request."""
    lab.up_with_tls(0, top=block("limits", http_max_conns_per_client=5))
    for _ in range(10):
        waiting = lab.api.connect()
        waiting.request("GET", "/v1/jobs?index=1000000")
        assert isinstance(waiting.sock, ssl.SSLSocket)
        waiting.sock.setblocking(False)
        with contextlib.suppress(OSError):
            waiting.sock.unwrap()
        waiting.close()
    becomes(lambda: lab.status("/v1/jobs"), 200, 10)


@scenario
def consul_checks_agents_over_https(lab: Lab) -> None:
    """Consul has no certificate, so it can only connect to an agent that asks for one."""
    consul, ours = Consul(lab), Authority(lab.cli_binary, lab.folder / "tls")
    advertised = block("consul", address=consul.address, auto_advertise=True)
    lab.authority = ours
    lab.up(0, top=advertised)
    lab.add_client(top=advertised + block("tls", verify_https_client=False))
    kinds = {"Nomad Server HTTP Check": "tcp", "Nomad Client HTTP Check": "http"}
    becomes(lambda: [consul.checks()[name] for name in kinds], ["passing"] * 2)
    same({c["Name"]: c["Type"] for c in consul.get("/v1/agent/checks").values() if c["Name"] in kinds}, kinds)
    assert "refused" not in log_of(lab.api)


@scenario
def sighup_rotates_the_authority(lab: Lab) -> None:
    """Every agent moves to a new CA under load. Bad files change nothing."""
    [client] = lab.up_with_tls()
    old, new = lab.authority, Authority(lab.cli_binary, lab.folder / "new")
    assert old
    roles = {lab.api: "server", client: "client"}
    history = node_events(lab, client)
    kept = client.connect()
    kept.connect()
    first_ca = old.ca.read_text()
    for agent in roles:
        assert agent.tls
        agent.tls.load_verify_locations(new.ca)

    with throughout(lambda: client.get("/v1/jobs")):
        cert, key = old.pair("server")
        hang_up(lab.api, "does not match", key, new.pair("server")[1])
        hang_up(lab.api, "unknown CA", cert, new.pair("server")[0])
        hang_up(lab.api, "only a restart turns", "rpc = true", "rpc = false")
        old.ca.write_text(first_ca + new.ca.read_text())
        hang_up(lab.api, "reloaded the TLS certificates", "rpc = false", "rpc = true")
        for before, after in zip(old.pair("client"), new.pair("client"), strict=True):
            Path(before).write_text(Path(after).read_text())
        hang_up(client, "reloaded the TLS certificates")

    old.ca.write_text(new.ca.read_text())
    for agent in roles:
        hang_up(agent, "reloaded the TLS certificates")
        agent.tls = new.context()
    lab.authority = new
    kept.request("GET", "/v1/jobs")
    same((kept.getresponse().status, node_events(lab, client)), (200, history))
    becomes(lambda: calls(lab.api.rpc, new, new.pair("client"))[0], IN)
    same(calls(lab.api.rpc, new, old.pair("cli"))[0], CUT_OFF)

    # The client dials again, and must show its new certificate.
    lab.api.stop()
    lab.api.start()
    until(lambda: client.get("/v1/nodes"), "answer through the client")


@scenario
def turned_on_one_agent_at_a_time(lab: Lab) -> None:
    """Under rpc_upgrade_mode, a server with TLS works with those that lack it."""
    [client] = lab.up(servers=3)
    ours = Authority(lab.cli_binary, lab.folder / "tls")

    def all_work(via: Agent) -> None:
        path = f"/v1/var/{time.monotonic_ns()}"
        until(lambda: via.put(path, {"Items": {"a": "b"}}), "write")
        until(lambda: all(server.get(f"{path}?stale") for server in lab.servers), "copy on each server")

    def restart_with(agent: Agent, config: str) -> None:
        agent.stop(signal.SIGTERM)
        with open(agent.folder / "agent.hcl", "a") as file:
            file.write(config)
        agent.start()
        all_work(client)

    for server in lab.servers:
        restart_with(server, ours.block("server", http=False, rpc_upgrade_mode=True))
    for server in lab.servers:
        hang_up(server, "applied", "rpc_upgrade_mode = true", "")
        all_work(server)
    becomes(lambda: "TLS" in client.request("GET", "/v1/jobs")[2].decode(), True)
    restart_with(client, ours.block("client", http=False))


@scenario
def files_that_the_commands_make(lab: Lab) -> None:
    """Troupe's files are read by the CLI under test, and are never overwritten."""
    ours = Authority(lab.binary, lab.folder / "tls")
    lab.up(0)
    ours.run("cert", "create", "-server", "-region=eu", "-additional-dnsname=a.example", "-additional-ipaddress=::1")
    cert, key = ours.pair("server", "eu")
    has(lab.cli("tls", "cert", "info", cert), "CN=server.eu.nomad", "localhost a.example]", "[127.0.0.1 ::1]")
    same(stat.S_IMODE(Path(key).stat().st_mode), 0o600)

    def refusal(*words: str) -> str:
        done = subprocess.run([lab.binary, "tls", *words], cwd=ours.folder, capture_output=True, text=True, check=False)
        same(done.returncode, 1)
        return done.stderr

    Path(cert).unlink()
    has(refusal("cert", "create", "-server", "-region=eu"), "already exists")
    assert not Path(cert).exists()
    has(refusal("ca", "create"), "already exists")
    has(refusal("cert", "create", "-client", "-additional-dnsname=a,DNS:server.global.nomad"), "not a DNS name")
    ours.run("ca", "create", "-domain=shop", "-name-constraint")
    has(lab.cli("tls", "ca", "info", f"{ours.folder}/shop-agent-ca.pem"), "[shop nomad localhost]")
    has(refusal("cert", "create", "-cli", "-domain=shop", "-additional-dnsname=a.example"), "permitted subtree")

    lab.authority = ours
    [lab.api] = lab.add_servers(1, region="far")
    cert, key = ours.pair("client", "far")
    flags = [f"-servers={lab.api.rpc}", f"-ca-cert={ours.ca}", f"-client-cert={cert}", f"-client-key={key}"]
    nodes = subprocess.Popen([lab.binary, "node", "simulate", "-count=3", "-region=far", *flags])
    lab.helpers.append(nodes.kill)
    becomes(lambda: lab.cli("node", "status").count("ready"), 3)
