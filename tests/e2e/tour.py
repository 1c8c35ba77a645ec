#!/usr/bin/env python3
"""Takes pictures of the web UI's pages on a real cluster, and says how long each took and how much it fetched.

A page is NAME=PATH, such as logs=/ui/allocations/{alloc:shop}/logs. In a path, {alloc:JOB}, {eval:JOB} and
{deployment:JOB} stand for the ID of the job's newest, and {node:NAME} for a node's. harness/showcase.py has the names.
"""

import argparse
import os

from harness import showcase
from harness.browser import tour
from harness.isolation import isolate
from harness.lab import Lab

VIEWS = "wide-light,wide-dark,narrow-light,narrow-dark"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("troupe", help="the program to run")
    parser.add_argument("folder", help="where the pictures go")
    parser.add_argument("pages", nargs="+", metavar="NAME=PATH")
    parser.add_argument(
        "--cluster",
        choices=["empty", "full", "large"],
        default="full",
        help="large adds 100,000 allocations on 1,000 nodes",
    )
    parser.add_argument("--servers", type=int, default=1)
    parser.add_argument("--acl", action="store_true", help="turn ACLs on, and do not sign in")
    parser.add_argument("--views", default=VIEWS, help=f"some of {VIEWS}, or none")
    parser.add_argument("--linger", type=float, default=0.3, help="seconds on each page before its pictures")
    parser.add_argument("--poster", action="store_true", help="take only NAME.png, of one screenful, for the docs")
    options = parser.parse_args()
    isolate()

    troupe = os.path.abspath(options.troupe)
    with Lab(troupe, troupe) as lab:
        (lab.up_with_acls if options.acl else lab.up)(0, servers=options.servers, server=showcase.HEARTBEATS)
        if options.cluster != "empty":
            showcase.fill(lab)
        if options.cluster == "large":
            showcase.crowd(lab)
        pages = dict(page.split("=", 1) for page in options.pages)
        views = [view for view in VIEWS.split(",") if view in options.views.split(",")]
        tour(lab, pages, views, os.path.abspath(options.folder), options.linger, options.poster)


if __name__ == "__main__":
    main()
