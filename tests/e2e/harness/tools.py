"""Runs other people's programs with the configs in docs/tools.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness.checks import lines
from harness.lab import Lab

DOCS = Path(__file__).resolve().parents[3] / "docs"
SKIPPED = 77


def example(title: str) -> str:
    """The block of code whose first line is the comment `title`."""
    [text] = re.findall(rf"^```\w+\n(# {re.escape(title)}\n.*?)^```", (DOCS / "tools.md").read_text(), re.M | re.S)
    return str(text)


def changed(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        assert old in text, f"the example has no {old!r}"
        text = text.replace(old, new)
    return text


def require(program: str) -> None:
    if not shutil.which(program):
        print(f"The tests with {program} are skipped: they need it on the PATH.")
        sys.exit(SKIPPED)


def launch(lab: Lab, *words: str) -> None:
    """Starts a program that ends with the lab, which then prints the end of its log."""
    log = Path(lab.file("", ".log"))
    with log.open("ab") as out:
        process = subprocess.Popen(words, cwd=lab.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=out)

    def end() -> None:
        process.kill()
        process.wait()
        print(f"The end of {words[0]}'s log:", *lines(log)[-5:], sep="\n  ")

    lab.helpers.append(end)
