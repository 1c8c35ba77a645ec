"""A network and a process table of a run's own."""

import os
import sys


def isolate() -> None:
    """Starts this program again where nothing can leave the machine and every task ends with it."""
    if os.environ.get("E2E_ISOLATED"):
        return
    env = {k: v for k, v in os.environ.items() if not k.startswith("NOMAD_") and not k.lower().endswith("_proxy")}
    unshare = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    init = ["bash", "-c", 'ip link set lo up && "$@"; exit $?', "e2e"]  # bash reaps orphans
    os.execvpe("unshare", [*unshare, *init, sys.executable, *sys.argv], {**env, "E2E_ISOLATED": "1"})
