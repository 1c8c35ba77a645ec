"""Checks a history of reads and check-and-set writes of one variable for linearizability.

Each write has a value of its own and names the index that it replaces, so the versions form a
chain, and no search is needed: the history is linearizable exactly if every operation fits that
chain in an order that respects real time.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal


@dataclass(frozen=True)
class Version:
    index: int
    value: str


@dataclass(frozen=True)
class Operation:
    began: float
    ended: float
    outcome: Literal["read", "written", "conflict", "unknown"]
    seen: Version | None = None  # What the reply showed.
    value: str = ""  # What a write offered,
    replaces: int = 0  # and at which index.


def violations(first: Version, history: list[Operation]) -> list[str]:
    """Empty if the history, which starts from `first`, is linearizable."""
    return _chain_faults(first, history) + _order_faults(history)


def _chain_faults(first: Version, history: list[Operation]) -> list[str]:
    found = []
    writes = {op.value: op for op in history if op.outcome != "read"}
    versions = sorted({first} | {op.seen for op in history if op.seen}, key=lambda v: v.index)
    for last, version in pairwise(versions):
        write = writes.get(version.value)
        if last.index == version.index:
            found.append(f"{last} and {version} share an index")
        elif write is None or write.outcome == "conflict":
            found.append(f"{version} was seen, but never written")
        elif write.replaces != last.index:
            found.append(f"{version} replaced {last}, but asked to replace index {write.replaces}")
    for op in history:
        if op.outcome == "written" and (op.seen is None or op.seen.value != op.value):
            found.append(f"a write was answered with another's value: {op}")
        if op.outcome == "conflict" and (op.seen is None or op.seen.index == op.replaces):
            found.append(f"a write was refused although its index was current: {op}")
        if op.seen and op.seen.value in writes and op.ended < writes[op.seen.value].began:
            found.append(f"{op} saw a write that had not begun")
    return found


def _order_faults(history: list[Operation]) -> list[str]:
    found = []
    answered = [(op, op.seen.index) for op in history if op.seen]
    ends = iter(sorted((op.ended, index) for op, index in answered))
    next_end, newest = next(ends, (math.inf, 0)), 0
    for op, index in sorted(answered, key=lambda pair: pair[0].began):
        while next_end[0] < op.began:
            newest, next_end = max(newest, next_end[1]), next(ends, (math.inf, 0))
        if index < newest:
            found.append(f"{op} began after index {newest} had been seen")
    return found
