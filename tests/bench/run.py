#!/usr/bin/env python3
"""Measures Troupe from the outside, beside Nomad if given its path, and prints a Markdown table.

Each case runs in a loopback-only network and a process table of its own, checks its outcome, and
scores nothing if a check fails. It needs root. Data goes under $TMPDIR, which must be a real disk.
"""

import argparse
import fnmatch
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import report
from catalogue import CASES, Case, Figures
from harness.isolation import isolate
from trial import QuietCluster, Trial, version_of

SKIPPED = 77
SETS = ("targets", "wide", "large")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("troupe", help="./dev bench gives this itself")
    parser.add_argument("nomad", nargs="?", help="a Nomad program to run each case on too")
    parser.add_argument("--only", default="targets", help=f"cases, patterns such as 'drain*', or {', '.join(SETS)}")
    parser.add_argument("--skip", default="", help="the same, to leave out")
    parser.add_argument("--list", action="store_true", help="describe the chosen cases, and run none")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    parser.add_argument("--seed", type=int, default=1, help="picks the names and shapes of jobs and nodes")
    parser.add_argument("--limit", type=float, default=90, help="seconds after which a rate counts what is done")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for role in ("troupe", "nomad"):
        if given := getattr(options, role):
            setattr(options, role, os.path.abspath(shutil.which(given) or parser.error(f"cannot run {given}")))
    return options


def named(words: str) -> list[Case]:
    found = []
    for word in filter(None, words.split(",")):
        matches = [case for case in CASES.values() if word == case.among or fnmatch.fnmatch(case.name, word)]
        found += matches or sys.exit(f"No case is called {word}. `--only '*' --list` shows them all.")
    return list(dict.fromkeys(found))


def play(options: argparse.Namespace) -> None:
    """Runs one case on one program, and prints its figures."""

    def expire(*_: object) -> None:
        raise RuntimeError("the case takes too long")

    isolate()
    signal.signal(signal.SIGALRM, expire)
    signal.alarm(round(60 + 4 * options.limit * max(1, options.scale)))
    with QuietCluster(options.troupe) as cluster:
        print(json.dumps(CASES[options.case].play(Trial(cluster, options.scale, options.seed, options.limit))))


def measure(case: Case, program: str, options: argparse.Namespace) -> Figures | None:
    """None if the case failed."""
    began = time.monotonic()
    settings = [f"--{name}={getattr(options, name)}" for name in ("scale", "seed", "limit")]
    command = [sys.executable, sys.argv[0], program, f"--case={case.name}", *settings]
    env = {name: value for name, value in os.environ.items() if name != "E2E_ISOLATED"}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        print(f"{done.stdout}{case.name} FAILED on {program} after {time.monotonic() - began:.0f} s", file=sys.stderr)
        return None
    return dict(json.loads(done.stdout.splitlines()[-1]))


def main() -> int:
    os.environ["CHECKPOINT_DISABLE"] = "1"
    for file in sorted((Path(__file__).parent / "cases").glob("*.py")):
        importlib.import_module(f"cases.{file.stem}")
    options = parse_options()
    if options.case:
        play(options)
        return 0
    left_out = named(options.skip)
    cases = [case for case in named(options.only) if case not in left_out]
    if options.list:
        print(*(f"{case.name:22}{case.among:9}{case.about}" for case in cases), sep="\n")
        return 0
    if os.geteuid() != 0:
        print("The benchmarks are skipped: they need root.")
        return SKIPPED

    table = report.Table(version_of(options.nomad) if options.nomad else None)
    print(report.circumstances(options.scale, options.seed), table.head(), sep="\n\n", flush=True)
    for case in cases:
        began = time.monotonic()
        ours = measure(case, options.troupe, options)
        theirs = measure(case, options.nomad, options) if options.nomad and not case.troupe_only else {}
        print(table.add(case, ours, theirs, time.monotonic() - began), flush=True)
        if options.json:
            options.json.write_text(json.dumps(table.results, indent=2) + "\n")
    print(f"\n{table.verdict()}")
    return 1 if table.failed else 0


if __name__ == "__main__":
    sys.exit(main())
