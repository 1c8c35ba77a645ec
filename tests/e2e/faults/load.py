"""Callers that keep using a cluster through any of its agents, and record what they are told."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from faults.register import Operation, Version
from harness.lab import Lab

REGISTER = "/v1/var/register"


def version_of(variable: Any) -> Version:
    return Version(variable["ModifyIndex"], variable["Items"]["value"])


class Load:
    def __init__(self, lab: Lab, seed: int) -> None:
        self.lab, self.random = lab, random.Random(seed)
        self.numbers = itertools.count()
        self.first = version_of(lab.api.put(REGISTER, {"Items": {"value": "first"}}))
        self.history: list[Operation] = []
        self.variables: list[str] = []  # These two hold what was acknowledged.
        self.batches: list[str] = []
        self.missed_heartbeats: set[tuple[str, str]] = set()  # The node's name, and when.
        self.runs = lab.out / "runs"  # A line for each start of a batch job: its ID and allocation.

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        done = threading.Event()

        def repeat(action: Callable[[], None], pause: float) -> None:
            while not done.wait(pause):
                action()

        callers = [(self.contend, 0.04)] * 6 + [(self.write, 0.05)] * 2 + [(self.submit, 0.4), (self.watch_nodes, 1)]
        with ThreadPoolExecutor(len(callers)) as pool:
            started = [pool.submit(repeat, action, pause) for action, pause in callers]
            try:
                yield
            finally:
                done.set()
            for each in started:
                each.result()

    def ask(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        """The status is 0 if no answer came. It waits out a frozen agent, whose late answer tells most."""
        try:
            status, _, data = self.random.choice(self.lab.agents).request(method, path, body, seconds=8)
        except (OSError, http.client.HTTPException):
            return 0, None
        assert status in (200, 409, 429, 500), f"{method} {path}: {status} {data!r}"
        return status, json.loads(data) if status in (200, 409) else None

    def read(self) -> Version | None:
        began = time.monotonic()
        status, variable = self.ask("GET", REGISTER)
        if status != 200:
            return None
        self.history.append(Operation(began, time.monotonic(), "read", version_of(variable)))
        return version_of(variable)

    def contend(self) -> None:
        if not (current := self.read()):
            return
        value, began = f"v{next(self.numbers)}", time.monotonic()
        status, variable = self.ask("PUT", f"{REGISTER}?cas={current.index}", {"Items": {"value": value}})
        seen = version_of(variable) if variable else None
        outcome: Any = {200: "written", 409: "conflict"}.get(status, "unknown")
        self.history.append(Operation(began, time.monotonic(), outcome, seen, value, current.index))

    def write(self) -> None:
        path = f"written/{next(self.numbers)}"
        if self.ask("PUT", f"/v1/var/{path}", {"Items": {"path": path}})[0] == 200:
            self.variables.append(path)

    def submit(self) -> None:
        name = f"batch-{next(self.numbers)}"
        script = f'echo "$NOMAD_JOB_ID $NOMAD_ALLOC_ID" >> {self.runs}; sleep 0.5'
        task = {"Name": "main", "Driver": "raw_exec", "Config": {"command": "/bin/sh", "args": ["-c", script]}}
        group = {"Name": "app", "Tasks": [task | {"Resources": {"CPU": 10, "MemoryMB": 16}}]}
        if self.ask("PUT", "/v1/jobs", {"Job": {"ID": name, "Type": "batch", "TaskGroups": [group]}})[0] == 200:
            self.batches.append(name)

    def watch_nodes(self) -> None:
        for listed in self.ask("GET", "/v1/nodes")[1] or []:
            node = self.ask("GET", f"/v1/node/{listed['ID']}")[1]
            for event in node["Events"] if node else []:
                if event["Message"] == "Node heartbeat missed":
                    self.missed_heartbeats.add((node["Name"], event["Timestamp"]))
