"""The web UI's pages for allocations, nodes, servers, services and variables, and a visit to every page."""

import json

from harness.browser import browse, tour
from harness.jobs import block
from harness.lab import Lab, scenario
from harness.showcase import HEARTBEATS, fill, simulate


@scenario
def allocations(lab: Lab) -> None:
    lab.up(1)
    simulate(lab, ["east-01"])
    browse(lab, "allocations")


@scenario
def nodes_services_and_variables(lab: Lab) -> None:
    lab.up(2, server='min_heartbeat_ttl = "2s"', client=block("meta", rack="<i>r1</i>"))
    simulate(lab, ["east-01"]).kill()
    browse(lab, "nodes", "services", "variables")


@scenario
def rights(lab: Lab) -> None:
    lab.up_with_acls(1)
    browse(lab, "harness", "rights")


@scenario
def servers(lab: Lab) -> None:
    lab.up(0, servers=3, top=block("autopilot", cleanup_dead_servers=False))
    browse(lab, "servers", TROUPE_WEB_OTHER_SERVERS=json.dumps([each.process.pid for each in lab.servers[1:]]))
    lab.api.stop()  # With no majority, nothing can be verified.


@scenario
def every_page_loads_and_fits(lab: Lab) -> None:
    lab.up(0, server=HEARTBEATS)
    fill(lab)
    paths = """
        / /why?id=trainer /actors /jobs /jobs/api@default /jobs/api@default/versions /jobs/thumbnail@default
        /deployments /deployments/{deployment:api} /evaluations /evaluations/{eval:trainer}
        /allocations /allocations/{alloc:shop} /allocations/{alloc:import} /allocations/{alloc:shop}/logs
        /clients /clients/{node:client1} /clients/{node:west-09} /clients/{node:client1}/details
        /servers /services /services/shop@default /variables /variables/var/nomad/jobs/api@default
    """
    tour(lab, {path: f"/ui{path}" for path in paths.split()}, ["wide-light", "narrow-dark"])
