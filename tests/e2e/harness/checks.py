"""Assertions, among them those that wait."""

import contextlib
import http.client
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body[:300]}")
        self.status, self.body = status, body


_UNANSWERED = (OSError, http.client.HTTPException, ApiError)


def until(probe: Callable[[], T | None], what: str, seconds: float = 30, every: float = 0.05) -> T:
    """Returns the first true value of probe(), or raises naming what never came."""
    deadline = time.monotonic() + seconds
    last: object = None
    while time.monotonic() < deadline:
        try:
            if value := probe():
                return value
            last = value
        except _UNANSWERED as error:
            last = error
        time.sleep(every)
    raise TimeoutError(f"no {what} within {seconds} s (last: {last!r:.200})")


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"expected {expected!r:.300}, got {actual!r:.300}"


def has(text: str, *words: str) -> None:
    for word in words:
        assert word in text, f"no {word!r} in {text!r:.600}"


def becomes(probe: Callable[[], object], expected: object, seconds: float = 30) -> None:
    """Waits until probe() equals expected. A probe that finds nothing there yet is tried again."""
    seen: list[object] = []

    def matches() -> bool:
        try:
            seen[:] = [probe()]
        except (AssertionError, LookupError, TypeError, *_UNANSWERED) as error:
            seen[:] = [error]
        return seen[0] == expected

    try:
        until(matches, repr(expected), seconds, 0.1)
    except TimeoutError:
        raise AssertionError(f"expected {expected!r:.300} within {seconds} s, last saw {seen[0]!r:.300}") from None


def stays(probe: Callable[[], object], expected: object, seconds: float = 2) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        same(probe(), expected)
        time.sleep(0.1)


@contextlib.contextmanager
def throughout(check: Callable[[], object]) -> Iterator[None]:
    """Repeats an assertion in the background for as long as the `with` body runs."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            check()

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield
        finally:
            done.set()
        watcher.result()


def fetch(port_number: int, path: str = "/") -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port_number}{path}", timeout=5) as reply:
        return str(reply.read().decode())


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []
