"""Builds job files and pieces of agent config."""

import json
import sys
from pathlib import Path

IDLE = "exec sleep 600"
QUICK_HEARTBEAT = 'min_heartbeat_ttl = "1s"\nheartbeat_grace = "3s"\n'


def block(head: str, *inner: str, **attributes: object) -> str:
    """Renders an HCL block: block('port "db"', static=5432)."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in attributes.items()]
    return "\n".join([f"{head} {{", *lines, *inner, "}\n"])


def job(name: str, *inner: str, **attributes: object) -> str:
    return block(f'job "{name}"', *inner, **attributes)


def group(*inner: str, name: str = "app", **attributes: object) -> str:
    return block(f'group "{name}"', *inner, **attributes)


def task(
    script: str = IDLE, *inner: str, name: str = "main", cpu: int = 50, memory: int = 64, **attributes: object
) -> str:
    """A raw_exec task that runs a shell script in its task folder."""
    return block(
        f'task "{name}"',
        block("config", command="/bin/sh", args=["-c", script]),
        block("resources", cpu=cpu, memory=memory),
        *inner,
        driver="raw_exec",
        **attributes,
    )


def release(version: str, script: str = IDLE) -> str:
    """A task whose processes carry RELEASE=version: see Lab.releases()."""
    return task(script, block("env", RELEASE=version))


def update(**attributes: object) -> str:
    return block("update", **{"health_check": "task_states", "min_healthy_time": "500ms", **attributes})


def constraint(attribute: str, value: str, operator: str = "=") -> str:
    return block("constraint", attribute=f"${{{attribute}}}", operator=operator, value=value)


def port(label: str = "http", **attributes: object) -> str:
    return block("network", block(f'port "{label}"', **attributes))


def wait_for(path: Path | str) -> str:
    """Shell that blocks until a file exists, so the scenario sets the pace."""
    return f"until [ -e {path} ]; do sleep 0.1; done"


NO_RESTART = block("restart", attempts=0, mode="fail")
NO_RETRY = NO_RESTART + block("reschedule", attempts=0, unlimited=False)
WEB = f"exec {sys.executable} -m http.server -b 127.0.0.1 -d local $NOMAD_PORT_http"
