"""What the server has acknowledged is never lost."""

import contextlib
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from harness.checks import ApiError, becomes, same, until
from harness.jobs import (
    block,
    group,
    job,
    task,
)
from harness.lab import Lab, scenario


@scenario
def kill_under_writers(lab: Lab) -> None:
    """Five times over, kill -9 of a server under eight writers loses no acknowledged job or dispatch."""
    lab.up(0)
    lab.run(job("parent", block("parameterized"), group(task()), type="batch"))
    service = lab.api.put("/v1/jobs/parse", {"JobHCL": job("x", group(task()))})
    acknowledged = {}  # Job ID to evaluation ID.
    numbers = count()

    def write(dispatches: bool, stop: threading.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(OSError, http.client.HTTPException, ApiError):
                if dispatches:
                    reply = lab.api.put("/v1/job/parent/dispatch", {})
                    acknowledged[reply["DispatchedJobID"]] = reply["EvalID"]
                else:
                    name = f"job-{next(numbers)}"
                    acknowledged[name] = lab.api.put("/v1/jobs", {"Job": {**service, "ID": name}})["EvalID"]

    for more in (20, 45, 70, 95, 120):
        stop, goal = threading.Event(), len(acknowledged) + more
        with ThreadPoolExecutor(8) as pool:
            writers = [pool.submit(write, n % 2 == 0, stop) for n in range(8)]
            try:
                until(lambda: len(acknowledged) >= goal, "writes", every=0.001)
                lab.api.stop()
            finally:
                stop.set()
        for writer in writers:
            writer.result()
        lab.api.start()
        stored = {j["ID"] for j in until(lambda: lab.get("/v1/jobs"), "job list")}
        same(set(acknowledged) - stored, set())
        same(set(acknowledged.values()) - {e["ID"] for e in lab.get("/v1/evaluations")}, set())
        becomes(lambda: lab.child_counts("parent"), (len(lab.children("parent")), 0, 0))
    becomes(lambda: {e["Status"] for e in lab.get("/v1/evaluations")} - {"complete", "canceled"}, {"blocked"})
