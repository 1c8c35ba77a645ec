"""Runs the web UI's Playwright tests, in Chromium, against a lab's cluster."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness.lab import Lab

WEB = Path(__file__).resolve().parents[3] / "apps/web"


def browse(lab: Lab, *specs: str, **variables: str) -> None:
    """Runs each apps/web/tests/SPEC.spec.ts, in order of name, against `lab.api`.

    TROUPE_WEB_GREP picks tests by name. TROUPE_WEB_DIST names a Vite build to use in place of the agent's own.
    """
    chromium = shutil.which("chromium")
    assert chromium, "the web UI's tests need chromium on the PATH"
    settings = {
        "TROUPE_WEB_ADDRESS": lab.api.address,
        "TROUPE_WEB_TOKEN": lab.token,
        "TROUPE_WEB_SCRATCH": str(lab.folder),
        "TROUPE_WEB_CHROMIUM": chromium,
    }
    if pages := os.environ.get("TROUPE_WEB_DIST"):
        settings["TROUPE_WEB_DIST"] = os.path.abspath(pages)
    chosen = ["--grep", os.environ.get("TROUPE_WEB_GREP", ".")]
    command = [WEB / "node_modules/.bin/playwright", "test", *(f"tests/{spec}.spec.ts" for spec in specs), *chosen]
    done = subprocess.run(command, cwd=WEB, env=os.environ | settings | variables, check=False)
    assert done.returncode == 0, "a browser test failed; E2E_KEEP=1 keeps a picture of the page"


def _identify(lab: Lab, kind: str, name: str) -> str:
    if kind == "node":
        return str(next(n["ID"] for n in lab.get("/v1/nodes") if n["Name"] == name))
    part = {"alloc": "allocations", "eval": "evaluations", "deployment": "deployments"}[kind]
    return str(max(lab.job(name, f"/{part}"), key=lambda record: record["CreateIndex"])["ID"])


def tour(
    lab: Lab, pages: dict[str, str], views: list[str], folder: str = "", linger: float = 0, poster: bool = False
) -> None:
    """Visits pages, and takes their pictures if there is a folder. tests/e2e/tour.py describes the paths."""
    paths = {
        name: re.sub(r"{(\w+):([^}]+)}", lambda found: _identify(lab, *found.groups()), path)
        for name, path in pages.items()
    }
    plan = {"pages": paths, "views": views, "folder": folder, "linger": linger, "poster": poster}
    browse(lab, "tour", TROUPE_WEB_TOUR=json.dumps(plan))
