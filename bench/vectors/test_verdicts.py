"""Targets are judged against the right peer, and speed does not make up for recall."""

import pytest

from bench.vectors import approximate, peers, suite
from bench.vectors.outcome import EXACT, NEARLY, Outcome
from bench.vectors.peers import Kind, Peer

KINDS = {"FastScan": Kind.SCAN, peers.FULL_SCAN: Kind.SCAN, peers.DEFAULT: Kind.SHORTLIST}
RIVALS = [Peer(name, kind, pytest.fail) for name, kind in KINDS.items()]
TIMES = {EXACT: 4, "FastScan": 5, peers.FULL_SCAN: 6, peers.DEFAULT: 3}


@pytest.mark.parametrize(
    ("ms", "recall", "met"), [(2, 0.99, True), (2, 0.989, False), (2.6, 1, False)]
)
def test_recall_needs_both_its_speed_and_its_recall(ms: float, recall: float, met: bool) -> None:
    outcomes = {name: Outcome(time, 1) for name, time in TIMES.items()}
    outcomes[NEARLY] = Outcome(ms, recall)
    exact, nearly = suite.verdicts("minilm, claims", 10, outcomes, RIVALS)
    assert (exact.measured, exact.met) == ("1.25x", True)
    assert nearly.met == met


def test_a_graph_gains_nothing_where_a_curve_ends_short() -> None:
    whole, short = [(0.9, 4000.0), (0.999, 1000.0)], [(0.9, 4000.0), (0.98, 500.0)]
    assert approximate.speed_ratio({"tutti": whole, "peer": short}, 0.99) == pytest.approx(4)
    assert approximate.speed_ratio({"tutti": short, "peer": whole}, 0.99) == 0


def test_a_curve_begins_at_the_narrowest_beam_that_there_is() -> None:
    assert min(approximate.WIDTHS) == approximate.WIDTHS[0] == approximate.HITS
