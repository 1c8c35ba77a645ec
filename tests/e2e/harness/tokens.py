"""Policies, tokens, and the long replies that they are tried on."""

import contextlib
import http.client
import json
import socket
import threading
from typing import Any

from harness.cluster import Agent
from harness.jobs import block
from harness.lab import Json, Lab

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def can(*capabilities: str, space: str = "default") -> str:
    return block(f'namespace "{space}"', capabilities=capabilities)


def variables(path: str, *capabilities: str, space: str = "default") -> str:
    return block(f'namespace "{space}"', block("variables", block(f'path "{path}"', capabilities=capabilities)))


def put_policy(lab: Lab, name: str, *rules: str, **fields: Any) -> None:
    lab.api.put(f"/v1/acl/policy/{name}", {"Name": name, "Rules": "".join(rules), **fields})


def make_token(lab: Lab, name: str, *rules: str, **fields: Any) -> Json:
    """A token that holds one policy of the same name."""
    put_policy(lab, name, *rules)
    return dict(lab.api.put("/v1/acl/token", {"Name": name, "Type": "client", "Policies": [name], **fields}))


def secret(lab: Lab, name: str, *rules: str) -> str:
    return str(make_token(lab, name, *rules)["SecretID"])


def node_secret(client: Agent, node: str) -> str:
    """As the node's owner could read it from its ledger, where it follows the node's ID."""
    stored = b"".join(p.read_bytes() for p in (client.folder / "data/client/ledger").iterdir())
    mark = node.encode() + b"\x12\x24"
    return stored[stored.index(mark) + len(mark) :][:36].decode()


def begin(via: Agent, token: str, path: str, method: str = "GET", body: Any = None) -> http.client.HTTPResponse:
    """Sends a request, and returns once the head of its reply has come."""
    connection = http.client.HTTPConnection(via.host, via.port, timeout=60)
    headers = {"X-Nomad-Token": token, "Connection": "close"}
    connection.request(method, path, None if body is None else json.dumps(body), headers)
    return connection.getresponse()


def status(via: Agent, token: str, path: str, method: str = "GET", body: Any = None) -> int:
    with begin(via, token, path, method, body) as reply:
        return reply.status


def text(via: Agent, token: str, path: str, method: str = "GET", body: Any = None) -> str:
    with begin(via, token, path, method, body) as reply:
        return reply.read().decode()


class Stream(threading.Thread):
    """Reads a reply for as long as it lasts."""

    def __init__(self, via: Agent, token: str, path: str) -> None:
        super().__init__(daemon=True)
        self.reply, self.text = begin(via, token, path), ""
        assert self.reply.status == 200, f"{path}: {self.reply.read()!r}"
        self.start()

    def run(self) -> None:
        with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
            while piece := self.reply.read1():
                self.text += piece.decode()


def converse(via: Agent, path: str, *messages: Json) -> bytes:
    """Opens a WebSocket as a browser does, with no token in a header. Returns all that it is sent."""
    head = "".join(f"{name}: {value}\r\n" for name, value in {"Host": via.host, **UPGRADE}.items())
    with socket.create_connection((via.host, via.port), 30) as line:
        line.sendall(f"GET {path} HTTP/1.1\r\n{head}\r\n".encode())
        heard = line.recv(4096)
        for message in messages:
            data = json.dumps(message).encode()
            line.sendall(bytes([0x81, 0x80 | len(data), 0, 0, 0, 0]) + data)
        while b"\x88" not in heard and (piece := line.recv(4096)):  # A closing frame.
            heard += piece
        return heard
