"""HTTP load, from wrk."""

import json
import math
import os
import subprocess
import sys
import time
from dataclasses import dataclass

from harness.cluster import Agent
from harness.lab import Json
from trial import Trial

SECONDS = 4

# Its arguments are a file of paths to GET in turn, or one path and a file to PUT with "@" numbered.
_REQUESTS = """
function init(args)
  requests, sent, path, body = {}, 0, args[1], args[2] and io.open(args[2]):read("*a")
  if not body then for line in io.lines(path) do requests[#requests + 1] = wrk.format("GET", line) end end
end
function request()
  sent = sent + 1
  return body and wrk.format("PUT", path, nil, (body:gsub("@", sent))) or requests[sent % #requests + 1]
end
function done(s)
  print(s.requests, s.errors.status + s.errors.read + s.errors.write, s.bytes, s.duration / 1e6)
end
"""

# Only for a load that ends at a count: this hook makes wrk copy every reply.
_COUNT = """
answered = 0
function response(status)
  answered = answered + 1
  if status >= 300 or answered == %d then
    print(answered, status >= 300 and 1 or 0, 0, 0)
    os.exit(0)
  end
end
"""


@dataclass
class Outcome:
    replies: int
    reply_bytes: float  # The mean.
    seconds: float

    @property
    def per_s(self) -> float:
        return self.replies / self.seconds


def _run(trial: Trial, address: str, arguments: list[str], options: list[str], count: int = 0) -> Outcome:
    (trial.folder / "load.lua").write_text(_REQUESTS + (_COUNT % count if count else ""))
    seconds = math.ceil(trial.limit if count else trial.period(SECONDS))
    command = ["wrk", "-t1", f"-d{seconds}s", "--timeout=30s", "-sload.lua", *options, address, "--", *arguments]
    cpu, began = sum(os.times()[2:4]), time.monotonic()
    output = subprocess.check_output(command, cwd=trial.folder, timeout=seconds + 60)
    replies, errors, size, took = map(float, output.split()[-4:])
    assert replies and not errors, f"{errors:.0f} errors in {replies:.0f} replies"
    outcome = Outcome(int(replies), size / replies, took or time.monotonic() - began)
    if (busy := (sum(os.times()[2:4]) - cpu) / outcome.seconds) > 0.8 and not count:
        print(f"wrk used {busy:.0%} of a core: {outcome.per_s:.0f}/s may be its own limit", file=sys.stderr)
    return outcome


def read(trial: Trial, address: str, paths: list[str], *options: str) -> Outcome:
    """Gets the paths in turn, on 8 connections."""
    (trial.folder / "paths").write_text("\n".join(paths))
    return _run(trial, address, ["paths"], ["-c8", *options])


def write(trial: Trial, address: str, path: str, body: Json, *options: str, count: int = 0) -> Outcome:
    """Puts `body`, with each "@" numbered, on 32 connections. With a count, until that or the trial's limit."""
    (trial.folder / "body").write_text(json.dumps(body))
    return _run(trial, address, [path, "body"], [f"-c{min(32, count or 32)}", *options], count)


def register(trial: Trial, address: str, job: Json, *options: str, count: int = 0) -> Outcome:
    """Registers numbered copies of a job."""
    name = f"{job['ID']}-@"
    return write(trial, address, "/v1/jobs", {"Job": {**job, "ID": name, "Name": name}}, *options, count=count)


def fill(trial: Trial, server: Agent, job: Json, count: int) -> None:
    """Registers `count` copies of a job, and up to 31 more."""
    done = register(trial, server.address, job, count=count).replies
    assert done == count, f"only {done} of {count} jobs were stored in time"
