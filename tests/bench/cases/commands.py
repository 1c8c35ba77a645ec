"""The CLI and the console, each timed from its start to its exit or its screen."""

import json
import time
from functools import partial

from catalogue import Figures, case, wide
from harness.checks import has, same, until
from harness.jobs import block, group, job
from harness.tmux import Terminal
from nodes import server_with_nodes
from trial import Trial, fetch, parallel, settle, submit, timed, watch

TASK = block('task "t"', block("config", command="/bin/true"), driver="raw_exec")

MANY_GROUPS = """
variable "groups" { type = number }
job "many" {
  dynamic "group" {
    for_each = flatten([for a in range(ceil(var.groups / 100)) : [for b in range(100) : a * 100 + b]])
    labels   = ["g${group.value}"]
    content {
      count = group.value % 3 + 1
      network {
        port "http" {}
      }
      task "main" {
        driver = "raw_exec"
        env { NAME = upper("shard-${group.value}") }
        config {
          command = "/bin/sleep"
          args    = ["${group.value}", "${NOMAD_PORT_http}"]
        }
      }
    }
  }
}
"""


@case("cli", "`job status` with 50 jobs, and `job validate`")
def cli(trial: Trial) -> Figures:
    server = trial.server()
    names = [stored["ID"] for stored in trial.store(server, trial.size(50))]
    for name, count in ("good", 3), ("bad", -3):
        (trial.folder / f"{name}.hcl").write_text(job(names[0], group(TASK, count=count)))
    trial.cli(server, "job", "validate", "bad.hcl", code=1)
    return {
        "status_ms": trial.median_ms(lambda _: has(trial.cli(server, "job", "status").decode(), *names), 21),
        "validate_ms": trial.median_ms(lambda _: trial.cli(server, "job", "validate", "good.hcl"), 21),
    }


@wide("job_file", "`job run -output` on a file that generates {} groups", 1000)
def job_file(trial: Trial, count: int) -> Figures:
    (trial.folder / "many.hcl").write_text(MANY_GROUPS)
    parse = partial(trial.cli, None, "job", "run", "-output", f"-var=groups={count}", "many.hcl")
    assert len(json.loads(parse())["Job"]["TaskGroups"]) >= count, "groups are missing"
    return {"parse_ms": trial.median_ms(lambda _: parse(), 3)}


@wide("exec", "`alloc exec` of `true`, and of `cat` with {} MB", 3)
def alloc_exec(trial: Trial, megabytes: int) -> Figures:
    server, _ = trial.pair()
    submit(server, sleeper := trial.job())
    (alloc,) = settle(server, sleeper)
    run, data = partial(trial.cli, server, "alloc", "exec", "-t=false", alloc), trial.random.randbytes(megabytes << 20)
    return {
        "true_ms": trial.median_ms(lambda _: run("true"), 9),
        "cat_mb_per_s": megabytes / timed(lambda: same(run("cat", stdin=data), data)),
    }


@wide("inspect", "the console, in tmux, and `why`, with {} simulated allocations", 10_000, troupe_only=True)
def inspect(trial: Trial, count: int) -> Figures:
    server, _ = server_with_nodes(trial, count // 50 + 2)
    jobs = [trial.job(count=100, Update={"MaxParallel": 0}) for _ in range(count // 100 or 1)]
    parallel(partial(submit, server), jobs)
    for each in jobs:
        watch(server, f"/v1/job/{each['ID']}/summary", lambda s: s["Summary"]["group"]["Running"] == 100)
    trial.cluster.api, name = server, jobs[-1]["ID"]

    def show(part: str, *keys: str) -> None:
        console.press(*keys)
        until(lambda: part in console.screen(), part, every=0.001)

    began = time.monotonic()
    console = Terminal(trial.cluster, "console")
    show("placer")
    return {
        "open_ms": 1e3 * (time.monotonic() - began),
        "key_ms": 1e3 * timed(lambda: show(">├─placer", "j")),
        "search_ms": 1e3 * timed(lambda: show(" 1 found", "2", "/", f"{name}.group[42]")),
        "why_ms": trial.median_ms(lambda _: fetch(server, f"/v1/why?id={name}"), 11),
    }
