"""Many vector queries at once, which can share a pass over the codes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bench import report, timing, tutti
from bench.report import Result
from bench.support import Floats, log
from bench.timing import Answer, Search
from bench.vectors import driving, peers
from bench.vectors.driving import LOTS, Loaded
from bench.vectors.outcome import EXACT, Outcome, Outcomes
from bench.vectors.peers import BATCH

K, PASSES, TARGET = 10, 5, 1.2
FILTERED = "tutti, a filter each"
HALF = LOTS // 2


def run(query_sets: Sequence[Loaded], scans: Mapping[str, Search[Floats]]) -> Iterator[Result]:
    # A short last batch would count against the peers.
    asked = len(query_sets[0].queries)
    count = asked // BATCH * BATCH or asked
    tables = {}
    with query_sets[0].database.streaming(BATCH) as send:
        for loaded in query_sets:
            work = f"{loaded.name}, {BATCH} queries in flight"
            log(f"timing {work}")
            outcomes = _measure(loaded, count, send, scans)
            rows = tables[loaded.label] = [["Engine", "Queries a second", "Recall"]]
            for name, (ms, recall) in outcomes.items():
                rows.append([name, f"{1e3 / ms:,.0f}", report.share(recall)])
            ratio = outcomes[peers.FULL_SCAN].ms / outcomes[EXACT].ms
            yield report.at_least(work, ratio, TARGET, "turbovec's full scan")
    yield f"### {query_sets[0].name}, {BATCH} queries in flight"
    yield (
        f"Top {K}; the median of {PASSES} passes over {count} queries. "
        f"tutti has `--parallel {BATCH}`, and the peers get batches of {BATCH}. "
        "With *a filter each*, every query has its own range of a number, which half the rows pass."
    )
    yield report.side_by_side(tables)


def _each_query(stream: Answer) -> list[Answer]:
    return [Answer(rows, stream.seconds / len(stream.rows)) for rows in stream.rows]


def _measure(
    loaded: Loaded,
    count: int,
    send: Search[Sequence[tutti.Json]],
    scans: Mapping[str, Search[Floats]],
) -> Outcomes:
    lots = driving.lots(len(loaded.data.vectors))
    starts = [query * HALF // count for query in range(count)]
    filters = [{"filter": f"lot >= {start} AND lot < {start + HALF}"} for start in starts]
    masks = [(lots >= start) & (lots < start + HALF) for start in starts]

    def filtered(queries: Floats, k: int) -> Answer:
        return send([driving.request(q) | own for q, own in zip(queries, filters, strict=True)], k)

    streams: dict[str, Search[Floats]] = {
        EXACT: lambda queries, k: send(list(map(driving.request, queries)), k),
        FILTERED: filtered,
        **scans,
    }
    passes = timing.take_turns(streams, [np.stack(loaded.queries[:count])] * PASSES, K, scans)
    outcomes = {}
    for name, each in passes.items():
        truth = loaded.truth.among(masks) if name == FILTERED else loaded.truth
        if name not in scans:
            for stream in each:
                truth.require_exact(K, _each_query(stream))
        median = _each_query(sorted(each, key=lambda stream: stream.seconds)[PASSES // 2])
        outcomes[name] = Outcome(timing.mean_ms(median), truth.mean_recall(K, median))
    return outcomes
