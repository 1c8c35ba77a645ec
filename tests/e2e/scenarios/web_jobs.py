"""The web UI's pages for jobs, deployments and evaluations."""

from harness.browser import browse
from harness.lab import Lab, scenario


@scenario
def editor(lab: Lab) -> None:
    lab.up(1)
    browse(lab, "editor")


@scenario
def jobs_and_rollouts(lab: Lab) -> None:
    lab.up(1)
    browse(lab, "jobs")


@scenario
def rights(lab: Lab) -> None:
    lab.up_with_acls(0)
    browse(lab, "job-rights")
