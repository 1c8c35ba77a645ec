"""The web UI, in Chromium. Each scenario starts a cluster for one file of apps/web/tests."""

from harness.browser import browse
from harness.lab import Lab, scenario


@scenario
def harness(lab: Lab) -> None:
    lab.up(0)
    browse(lab, "harness")
