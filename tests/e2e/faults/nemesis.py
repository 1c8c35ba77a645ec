"""The faults. Each lasts for the body of a `with` block, and then undoes itself."""

import contextlib
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from harness.checks import becomes
from harness.cluster import Agent
from harness.lab import Lab
from harness.machines import Machine

HEARTBEAT_TTL, HEARTBEAT_GRACE = 2, 4

Fault = AbstractContextManager[object]


def _machines(agents: list[Agent]) -> list[Machine]:
    return [agent.machine for agent in agents if agent.machine]


@contextlib.contextmanager
def ended(agents: list[Agent], how: signal.Signals = signal.SIGKILL) -> Iterator[None]:
    for agent in agents:
        agent.stop(how)
    yield
    for agent in agents:
        agent.start()


@contextlib.contextmanager
def frozen(agent: Agent) -> Iterator[None]:
    agent.process.send_signal(signal.SIGSTOP)
    yield
    agent.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def deaf(hearers: list[Agent], speakers: list[Agent], match: str = "") -> Iterator[None]:
    for machine in _machines(hearers):
        machine.drop_from(_machines(speakers), match)
    yield
    for machine in _machines(hearers):
        machine.heal()


@contextlib.contextmanager
def together(*faults: Fault) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for fault in faults:
            stack.enter_context(fault)
        yield


def parted(one: list[Agent], other: list[Agent]) -> Fault:
    return together(deaf(one, other), deaf(other, one))


class Nemesis:
    def __init__(self, lab: Lab, clients: list[Agent], seed: int) -> None:
        self.lab, self.clients, self.random = lab, clients, random.Random(seed)
        self.cut_off: list[tuple[str, float, float]] = []  # Which node was unreachable, from and until when.
        self.deck: list[str] = []

    def strike(self) -> str:
        """Causes one fault and heals it. Every kind comes once before any comes again."""
        faults = self.choices(self.lab.leader())
        if not self.deck:
            self.deck = self.random.sample(list(faults), len(faults))
        name = self.deck.pop()
        with faults[name]():
            time.sleep(self.random.uniform(0.1, 2.5))
        return name

    def choices(self, leader: Agent) -> dict[str, Callable[[], Fault]]:
        followers = [s for s in self.lab.servers if s is not leader]
        self.random.shuffle(followers)
        follower, client = followers[0], self.random.choice(self.clients)
        half = followers[: len(followers) // 2]
        return {
            "kill the leader": lambda: ended([leader]),
            "kill a follower": lambda: ended([follower]),
            "kill every server": lambda: ended(self.lab.servers),
            "stop the leader": lambda: ended([leader], signal.SIGTERM),
            "freeze the leader": lambda: frozen(leader),
            "freeze a follower for long": lambda: self.for_long(frozen(follower)),
            "freeze the leader for long, and kill others": lambda: self.for_long(together(ended(half), frozen(leader))),
            "part the leader from the other servers": lambda: parted([leader], followers),
            "part the leader from all": lambda: parted([leader], followers + self.clients),
            "part the leader from one follower": lambda: parted([leader], [follower]),
            "the leader hears no server": lambda: deaf([leader], followers),
            "no server hears the leader": lambda: deaf(followers, [leader]),
            "the leader cannot dial": lambda: deaf(followers, [leader], "tcp dport 5000-5999"),
            "kill a client": lambda: ended([client]),
            "part a client from the servers": lambda: self.losing(client),
        }

    @contextlib.contextmanager
    def for_long(self, fault: Fault) -> Iterator[None]:
        """For longer than a node's heartbeats may lapse."""
        with fault:
            time.sleep(HEARTBEAT_TTL + HEARTBEAT_GRACE)
            yield

    @contextlib.contextmanager
    def losing(self, client: Agent) -> Iterator[None]:
        began = time.time()
        with self.for_long(parted([client], self.lab.servers)):
            yield
        becomes(lambda: client.request("GET", "/v1/agent/health")[0], 200)
        becomes(lambda: self.lab.node(client)["Status"], "ready")
        self.cut_off.append((client.name, began, time.time()))
