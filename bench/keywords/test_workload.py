"""The check fails on each kind of wrong answer, and a verdict takes the right peer."""

from dataclasses import replace

import numpy as np
import pytest

from bench.keywords.corpus import Query
from bench.keywords.workload import Target, check
from bench.support import BenchError
from bench.timing import Answer

QUERY = Query("faceted", "red fox")
RIGHT = Answer(np.array([4, 7]), 0, total=3, facet={"perl": 2, "java": 1})


def check_answers(ours: Answer, theirs: Answer) -> None:
    check({"tutti": [[RIGHT, ours]], "Lucene": [[theirs]]}, [QUERY], {QUERY: RIGHT}, 10)


def test_only_a_peer_may_order_its_hits_otherwise() -> None:
    swapped = replace(RIGHT, rows=np.array([7, 4]))
    check_answers(RIGHT, swapped)
    with pytest.raises(BenchError, match="change with `prune: false`"):
        check_answers(swapped, RIGHT)


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        (replace(RIGHT, rows=np.array([4])), "number of hits"),
        (replace(RIGHT, rows=np.array([4, 5])), "finds only 1 of"),
        (replace(RIGHT, total=4), "total"),
        (replace(RIGHT, facet={"perl": 1, "java": 2}), "facet"),
    ],
)
def test_a_peer_that_disagrees_is_an_error(wrong: Answer, complaint: str) -> None:
    with pytest.raises(BenchError, match=complaint):
        check_answers(RIGHT, wrong)


def test_a_verdict_is_against_the_fastest_of_its_peers() -> None:
    us = {"tutti": 50.0, "Lucene": 100.0, "tantivy": 15.0}
    assert Target(2).verdict("work", us).cells() == ["work", "2x Lucene", "2.00x", "yes"]
    both = Target(1, ("Lucene", "tantivy"), allowed_us=25)
    assert both.verdict("work", us).measured == "0.80x"
    assert both.verdict("work", {"tutti": 50.0, "tantivy": 15.0}).measured == "skipped"
