"""How a case is declared. Every file in cases/ is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from trial import Trial

# A name ends in its unit. Those that end in _per_s or _share are better high, and the rest low.
Figures = dict[str, float]
Play = TypeVar("Play", bound=Callable[..., Figures])


@dataclass(frozen=True)
class Case:
    name: str
    among: str
    about: str
    play: Callable[[Trial], Figures]
    troupe_only: bool


CASES: dict[str, Case] = {}


def case(
    name: str, about: str, *, among: str = "targets", troupe_only: bool = False, **arguments: Any
) -> Callable[[Play], Play]:
    """Declares a case, whose function is given a Trial and `arguments`."""

    def declare(play: Play) -> Play:
        CASES[name] = Case(name, among, about, lambda trial: play(trial, **arguments), troupe_only)
        return play

    return declare


def wide(name: str, about: str, small: int, *, troupe_only: bool = False) -> Callable[[Play], Play]:
    """Declares NAME and NAME_x10, whose function is given a Trial and a size. In `about`, {} is the size."""

    def declare(play: Play) -> Play:
        for suffix, size in ("", small), ("_x10", 10 * small):
            sized = case(name + suffix, about.format(f"{size:,}"), among="wide", troupe_only=troupe_only, size=size)
            sized(lambda trial, size: play(trial, trial.size(size)))
        return play

    return declare
