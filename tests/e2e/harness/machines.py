"""Hosts with addresses of their own: network namespaces on one bridge, inside the scenario's own."""

import subprocess

from harness.checks import until

BRIDGE = "lab0"
SUBNET = "10.77.0"


def _run(*words: str, stdin: str = "") -> None:
    subprocess.run(words, input=stdin, text=True, check=True)


class Machine:
    """It lasts as long as the scenario. The scenario itself is at SUBNET.254."""

    def __init__(self, name: str, number: int) -> None:
        self.name, self.ip = name, f"{SUBNET}.{number}"
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--mount", "sh", "-c", 'hostname "$0" && echo && exec cat', name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout and self._holder.stdout.readline(), f"no namespaces for {name}"
        pid = str(self._holder.pid)
        # Put before a command, to run it on this machine under the same process ID.
        self.enter = ["nsenter", "--target", pid, "--net", "--uts", "--mount"]
        port = f"port{number}"
        _run("ip", "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", pid)
        _run("ip", "link", "set", port, "master", BRIDGE, "up")
        setup = f"link set lo up\naddress add {self.ip}/24 dev eth0\nlink set eth0 up\n"
        _run(*self.enter, "ip", "-batch", "-", stdin=setup)
        until(lambda: b"LOWER_UP" in subprocess.check_output(["ip", "link", "show", port]), f"link to {name}")

    def drop_from(self, others: list["Machine"], match: str = "") -> None:
        """Silently drops their packets, or those that an nftables `match` picks."""
        senders = ", ".join(other.ip for other in others)
        chain = "add table ip faults\nadd chain ip faults in { type filter hook input priority 0; }\n"
        _run(*self.enter, "nft", "-f", "-", stdin=f"{chain}add rule ip faults in ip saddr {{ {senders} }} {match} drop")

    def heal(self) -> None:
        _run(*self.enter, "nft", "-f", "-", stdin="add table ip faults\ndelete table ip faults")


def machines(*names: str) -> list[Machine]:
    """At SUBNET.1, SUBNET.2 and so on. Call it once in a scenario."""
    bridge = f"link add {BRIDGE} type bridge\naddress add {SUBNET}.254/24 dev {BRIDGE}\nlink set {BRIDGE} up\n"
    _run("ip", "-batch", "-", stdin=bridge)
    return [Machine(name, number) for number, name in enumerate(names, 1)]
