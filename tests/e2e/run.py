#!/usr/bin/env python3
"""Runs one end-to-end scenario against real agents, in a network and process table of its own.

CTest runs them all. E2E_KEEP=1 keeps the agents' logs and data.
"""

import argparse
import importlib
import os
import shutil
import signal
import subprocess
import sys

from harness.isolation import isolate
from harness.lab import Lab

LIMIT_SECONDS = 900 if "ASAN_OPTIONS" in os.environ else 180
SKIPPED = 77


def missing(nomad: bool) -> list[str]:
    """Why scenarios cannot run here."""
    reasons = [] if os.geteuid() == 0 else ["The end-to-end tests are skipped: they need root."]
    if nomad and not (shutil.which("nomad") and b"v1.6.3" in subprocess.check_output(["nomad", "version"])):
        reasons.append("The tests with Nomad's CLI are skipped: they need Nomad 1.6.3 on the PATH.")
    return reasons


def expire(*_: object) -> None:
    raise RuntimeError(f"still running after {LIMIT_SECONDS} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("troupe", nargs="?", help="the program to test; with none, says what would be skipped")
    parser.add_argument("scenario", nargs="?", help="AREA.NAME, such as core.ports")
    parser.add_argument("--nomad-cli", action="store_true", help="give commands with Nomad's CLI")
    options = parser.parse_args()
    os.environ["CHECKPOINT_DISABLE"] = "1"

    reasons = missing(options.nomad_cli or not options.troupe)
    for reason in reasons:
        print(reason)
    if not options.troupe:
        return 0
    if reasons:
        return SKIPPED
    if not options.scenario:
        parser.error("name a scenario")

    isolate()
    area, name = options.scenario.split(".")
    play = getattr(importlib.import_module(f"scenarios.{area}"), name)
    signal.signal(signal.SIGALRM, expire)
    signal.alarm(LIMIT_SECONDS)
    troupe = os.path.abspath(options.troupe)
    with Lab(troupe, "nomad" if options.nomad_cli else troupe) as lab:
        play(lab)
        lab.verify()
    return 0


if __name__ == "__main__":
    sys.exit(main())
