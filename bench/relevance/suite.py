"""The suite `relevance`."""

import argparse
from collections.abc import Iterator

from bench.relevance import judged
from bench.report import Result


def run(options: argparse.Namespace) -> Iterator[Result]:
    yield from judged.run(options)
