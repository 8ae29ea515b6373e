"""The vector suite: the top k of a whole set, beside FAISS and turbovec."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from bench import report, timing, tutti
from bench.data import vector_sets
from bench.isolated import isolated
from bench.report import Plot, Result, Verdict
from bench.support import BenchError, Floats, log
from bench.timing import Search
from bench.vectors import driving, in_flight, peers
from bench.vectors.driving import AT_RECALL, RECALL, Loaded
from bench.vectors.outcome import EXACT, NEARLY, Outcomes, judge
from bench.vectors.peers import Kind, Peer

MAIN_SET = "minilm"
"""It alone has the claims, and is searched with `recall`, with filters and many at once."""

TARGETS = {
    "minilm": {
        10: {Kind.SCAN: 1.5, Kind.EXACT: 5},
        100: {Kind.SCAN: 1.1, Kind.EXACT: 4},
        1000: {Kind.SCAN: 0.9, Kind.EXACT: 4},
    },
    "minilm, claims": {10: {Kind.SCAN: 1.2}, 100: {Kind.SCAN: 0.9}, 1000: {Kind.SCAN: 0.7}},
    "e5": {10: {Kind.EXACT: 3.0}},
    "fashion-mnist": {10: {Kind.EXACT: 3.0}},
    "resnet": {10: {Kind.SCAN: 1.5}},
    "random": {10: {Kind.SCAN: 0.8}},
}
"""For each set and k, how many times as fast as the best peer of a kind tutti is meant to be."""

RECALL_KS, RECALL_TARGET = (10, 100), 1.2
FILTER_LOTS = driving.LOTS // 10

MIN_EXACT_PEER_RECALL = 0.99
"""The exact peers add in float32, which can swap near ties. Less than this is a wrong set-up."""


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--set",
        dest="sets",
        action="append",
        choices=vector_sets.NAMES,
        help="the data (all sets); repeatable",
    )


def run(options: argparse.Namespace) -> Iterator[Result]:
    yield "## Vector search"
    yield (
        f"One core of {timing.cpu_name()}, cold caches. {peers.VERSIONS}. "
        f"{peers.sign_bits_notice()}"
    )
    bars = {}
    for name in options.sets or vector_sets.NAMES:
        loaded = driving.load(name, options)
        query_sets = [loaded]
        if name == MAIN_SET:
            query_sets, notice = driving.with_claims(loaded)
            yield notice
        rivals = list(peers.build(loaded.data))
        with timing.cores(1), ExitStack() as stack:
            send = stack.enter_context(loaded.database.searching())
            engines = {EXACT: driving.searcher(send)}
            if name == MAIN_SET:
                engines[NEARLY] = driving.searcher(send, AT_RECALL)
            for peer in rivals:
                engines[peer.name] = stack.enter_context(isolated(peer.name, peer.open_index))
            for k in options.k or TARGETS[name]:
                outcomes = [_one_at_a_time(each, engines, rivals, k) for each in query_sets]
                yield from (f"### {name}, top {k:,}", f"{loaded}, one at a time.")
                yield _table(query_sets, outcomes)
                for each, outcome in zip(query_sets, outcomes, strict=True):
                    yield from verdicts(each.name, k, outcome, rivals)
                if k == 10:
                    bars[f"{name}, top {k}"] = {at: it.ms for at, it in outcomes[0].items()}
            if name == MAIN_SET:
                yield from _filtered(query_sets, send, options.k or RECALL_KS)
                scans = {
                    peer.name: engines[peer.name] for peer in rivals if peer.kind != Kind.EXACT
                }
                yield from in_flight.run(query_sets, scans)
    if bars:
        yield Plot("vectors", "Milliseconds a query; only tutti, Flat and Panorama are exact", bars)


def _one_at_a_time(
    loaded: Loaded, engines: Mapping[str, Search[Floats]], rivals: Sequence[Peer], k: int
) -> Outcomes:
    if k > len(loaded.data.vectors):
        raise BenchError(f"k is {k:,}, but {loaded.data.name} has fewer rows")
    log(f"timing {loaded.name}, top {k:,}")
    answers = timing.take_turns(engines, loaded.queries, k, [peer.name for peer in rivals])
    outcomes = judge(loaded.truth, k, answers)
    for peer in rivals:
        recall = outcomes[peer.name].recall
        if peer.kind == Kind.EXACT and recall < MIN_EXACT_PEER_RECALL:
            raise BenchError(f"{peer.name} has a recall of only {recall:.4f}")
    return outcomes


def _filtered(
    query_sets: Sequence[Loaded], send: Search[tutti.Json], ks: Sequence[int]
) -> Iterator[Result]:
    data = query_sets[0].data
    mask = driving.lots(len(data.vectors)) < FILTER_LOTS
    expression, passing = f"lot < {FILTER_LOTS}", f"{FILTER_LOTS / driving.LOTS:.0%} pass"
    peer = peers.filtered(data, mask)
    with isolated(peer.name, peer.open_index) as search:
        engines = {
            EXACT: driving.searcher(send, filter=expression),
            NEARLY: driving.searcher(send, AT_RECALL, filter=expression),
            peer.name: search,
        }
        for k in (k for k in ks if k <= mask.sum()):
            outcomes = []
            for loaded in query_sets:
                work = f"{loaded.name}, top {k:,}, {passing}"
                log(f"timing {work}")
                answers = timing.take_turns(engines, loaded.queries, k, [peer.name])
                outcomes.append(judge(loaded.truth.among([mask] * len(loaded.queries)), k, answers))
                recall = outcomes[-1][NEARLY].recall
                yield Verdict(work, f"a recall of {RECALL}", report.share(recall), recall >= RECALL)
            yield f"### {data.name}, top {k:,}, {passing}"
            yield "tutti evaluates a filter on a number, and turbovec is handed a ready mask."
            yield _table(query_sets, outcomes)


def _table(query_sets: Sequence[Loaded], outcomes: Sequence[Outcomes]) -> str:
    tables = {}
    for loaded, outcome in zip(query_sets, outcomes, strict=True):
        rows = tables[loaded.label] = [["Engine", "Mean ms", "Recall", "Time / tutti's"]]
        for name, (ms, recall) in outcome.items():
            rows.append([name, f"{ms:.2f}", report.share(recall), f"{ms / outcome[EXACT].ms:.2f}x"])
    return report.side_by_side(tables)


def verdicts(name: str, k: int, outcomes: Outcomes, rivals: Sequence[Peer]) -> Iterator[Verdict]:
    work = f"{name}, top {k:,}"
    for kind, target in TARGETS[name].get(k, {}).items():
        best = min(outcomes[peer.name].ms for peer in rivals if peer.kind == kind)
        yield report.at_least(work, best / outcomes[EXACT].ms, target, kind.value)
    if NEARLY in outcomes and k in RECALL_KS:
        ms, recall = outcomes[NEARLY]
        ratio = outcomes[peers.DEFAULT].ms / ms
        yield Verdict(
            f"{work}, `recall` {RECALL}",
            f"{RECALL_TARGET}x turbovec's default, at that recall",
            f"{ratio:.2f}x, {report.share(recall)}",
            ratio >= RECALL_TARGET and recall >= RECALL,
        )
