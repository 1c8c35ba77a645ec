"""What surrounds the web UI's pages, and those that belong to no one kind of record."""

import threading

from harness import showcase
from harness.browser import browse
from harness.checks import becomes, until
from harness.jobs import block
from harness.lab import Lab, scenario


@scenario
def overview_why_and_actors(lab: Lab) -> None:
    lab.api = lab.add_servers(1, region="far")[0]
    showcase.simulate(lab, [f"east-{number:02}" for number in range(70)])
    join = block("server_join", retry_join=[lab.api.serf], retry_interval="200ms")
    lab.up(1, server=join)
    becomes(lambda: lab.get("/v1/regions"), ["far", "global"])
    browse(lab, "shell")


@scenario
def tokens_and_a_lost_agent(lab: Lab) -> None:
    lab.up_with_acls(0, top=block("acl", token_min_expiration_ttl="1s"))

    def obey() -> None:
        for sign, act in (("stop", lab.api.stop), ("start", lab.api.start)):
            until((lab.out / sign).exists, f"sign to {sign}", 240)
            act()

    threading.Thread(target=obey, daemon=True).start()
    browse(lab, "session")
