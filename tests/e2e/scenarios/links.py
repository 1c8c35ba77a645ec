"""The links that `ui -show-url` prints, from Troupe's CLI and from Nomad's, opened in Chromium."""

import json

from harness.browser import browse
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario


@scenario
def lead_to_their_pages(lab: Lab) -> None:
    (client,) = lab.up()
    lab.api.put("/v1/namespace/ops", {"Name": "ops"})
    lab.run(job("web", group(task())))
    lab.run(job("report", block("parameterized"), group(task()), type="batch"), "-namespace=ops")
    child = lab.dispatch("report", "-namespace=ops")
    (alloc,) = lab.running("web")
    headings = {
        (): "Overview",
        ("we",): "web",
        ("-namespace=ops", child): child.rpartition("/")[2],
        (alloc["ID"][:8],): alloc["Name"],
        (lab.node(client)["ID"][:8],): client.name,
    }
    links = {lab.cli("ui", "-show-url", *words).split()[-1]: heading for words, heading in headings.items()}
    browse(lab, "links", TROUPE_WEB_LINKS=json.dumps(links))
