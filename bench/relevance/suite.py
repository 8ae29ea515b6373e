"""The suite `relevance`."""

import argparse
from collections.abc import Iterator

from bench.relevance import judged, names, speed
from bench.report import Result

PARTS = {"judged": judged.run, "names": names.run, "speed": speed.run}


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--only", choices=PARTS, action="append", help="a part of the suite (all); repeatable")
    add("--seed", type=int, default=1, metavar="N", help="draws the queries for names (1)")
    add("--misses", action="store_true", help="list the names that tutti misses")


def run(options: argparse.Namespace) -> Iterator[Result]:
    for part in options.only or PARTS:
        yield from PARTS[part](options)
