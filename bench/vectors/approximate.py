"""The approximate modes: the graph beside other graphs and over shards, and `rescore`."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import repeat
from math import log as ln
from multiprocessing import resource_tracker

import numpy as np

from bench import report, timing, tutti
from bench.data import vector_sets
from bench.data.vector_sets import VectorSet
from bench.isolated import isolated
from bench.report import Plot, RecallPlot, Result, Verdict
from bench.support import Floats, log
from bench.timing import Answer, Search
from bench.vectors import driving, graph_peers, peers
from bench.vectors.driving import Loaded
from bench.vectors.graph_peers import Walk
from bench.vectors.truth import Truth

WIDTHS = (16, 32, 64, 128, 256, 512, 1024)
RECALLS, SPEED_TARGET, MEMORY_TARGET = (0.95, 0.99), 1.3, 0.5

SHARDS, SHARD_QUERIES, SAVING_TARGET = 16, 20, 0.45
DEPTHS = {1000: (7000, 0.005), 10_000: (20_000, 0.02)}
"""For each k, the candidates with which the target is tried, and the recall that may be lost."""
PLAIN: tutti.Json = {"quota": False, "greediness": 0}

RESCORE_RECALL = 0.99
RESCORE_TARGETS = {"FAISS FastScan, 4 bits": 2.0, "turbovec, 4 bits, default": 1.0}


def _load(options: argparse.Namespace, data: VectorSet, shards: int) -> Loaded:
    database = tutti.lasting_database(options.tutti)
    driving.ingest(database, data, shards, repeat({}, len(data.vectors)), {}, graph=True)
    queries = data.queries[: options.queries]
    return Loaded(data, database, list(queries), Truth(data.vectors, queries, data.metric))


def run(options: argparse.Namespace) -> Iterator[Result]:
    data = vector_sets.load("minilm", options.rows)
    layouts = [(data, 1), (data, SHARDS), (vector_sets.skewed(data), SHARDS)]
    with ThreadPoolExecutor(2) as pool:
        whole, sharded, skewed = pool.map(lambda layout: _load(options, *layout), layouts)
    yield "## Approximate vector search"
    yield f"MiniLM, {whole}. One core of {timing.cpu_name()}. {graph_peers.VERSIONS}."
    yield from _graphs(whole)
    yield from _shards(sharded, skewed)
    yield from _rescore(whole)


def _walker(send: Search[tutti.Json]) -> Search[Walk]:
    return lambda walk, k: send(driving.request(walk[0], mode="graph", candidates=walk[1]), k)


def _speed_at(curve: Sequence[tuple[float, float]], recall: float) -> float:
    """Between the two nearest points, on logarithmic axes; 0 if the curve ends short of it."""
    if curve[-1][0] < recall:
        return 0
    misses = [-ln(max(1 - reached, 1e-6)) for reached, _ in curve]
    return float(np.exp(np.interp(-ln(1 - recall), misses, [ln(speed) for _, speed in curve])))


def _graphs(loaded: Loaded) -> Iterator[Result]:
    rivals = graph_peers.build(loaded.data)
    resource_tracker.ensure_running()  # or it would start with the first peer, and pass for it
    curves: dict[str, list[tuple[float, float]]] = {name: [] for name in ("tutti", *rivals)}
    engines: dict[str, Search[Walk]] = {}
    processes = {}
    with timing.cores(1), ExitStack() as stack:
        for name in curves:
            before = timing.children()
            engines[name] = (
                stack.enter_context(isolated(name, rivals[name]))
                if name in rivals
                else _walker(stack.enter_context(loaded.database.searching()))
            )
            (processes[name],) = timing.children() - before
        for width in WIDTHS:
            log(f"timing graphs of width {width}")
            walks = [(query, width) for query in loaded.queries]
            for name, each in timing.take_turns(engines, walks, 10, rivals, cold=False).items():
                curves[name].append(
                    (loaded.truth.mean_recall(10, each), 1e3 / timing.mean_ms(each))
                )
        memory = {name: timing.resident_bytes(pid) for name, pid in processes.items()}

    yield "### The graph"
    yield (
        "Recall@10 and queries a second, one query at a time, taking turns with nothing evicted. "
        "Resident memory is the whole process's after all widths, mapped files included."
    )
    rows = [["Width", *curves]]
    for i, width in enumerate(WIDTHS):
        cells = [f"{report.share(curve[i][0])} at {curve[i][1]:,.0f}" for curve in curves.values()]
        rows.append([f"{width:,}", *cells])
    rows.append(["Resident MB", *(f"{memory[name] / 1e6:,.0f}" for name in curves)])
    yield report.markdown(rows)
    groups = {name: {str(at): speed for at, speed in curve} for name, curve in curves.items()}
    yield RecallPlot("graph", "Queries a second against recall@10", groups)
    for recall in RECALLS:
        best = max(_speed_at(curves[name], recall) for name in rivals)
        ratio = _speed_at(curves["tutti"], recall) / best
        yield report.at_least(f"graph, recall {recall}", ratio, SPEED_TARGET, "the faster HNSW")
    ratio = memory["tutti"] / min(memory[name] for name in rivals)
    yield report.at_most("graph", ratio, MEMORY_TARGET, "their resident memory")


def _walk_shards(
    loaded: Loaded, k: int, threads: int, ways: Mapping[str, tutti.Json]
) -> dict[str, tuple[float, float]]:
    """The comparisons and the recall of each way."""
    found = {}
    with loaded.database.searching(threads) as send:
        for name, settings in ways.items():
            answers = [
                send(driving.request(query, mode="graph", **{"candidates": k} | settings), k)
                for query in loaded.queries[:SHARD_QUERIES]
            ]
            found[name] = (
                timing.mean_stat(answers, "compared"),
                loaded.truth.mean_recall(k, answers),
            )
    return found


def _shards(sharded: Loaded, skewed: Loaded) -> Iterator[Result]:
    yield f"### The graph in {SHARDS} shards"
    yield (
        f"Vectors compared and recall, over {min(SHARD_QUERIES, len(sharded.queries))} queries, "
        "with `candidates` of k unless "
        "stated. *In step*: one scanner walks all shards in turn. *Staggered*: each has a thread, "
        "on two cores, so some finish before others start. *Skewed*: in step, with the rows sorted "
        "along their principal direction, so that the scout's sample is one-sided."
    )
    bars = {}
    for k, (candidates, allowed_loss) in DEPTHS.items():
        log(f"walking {SHARDS} shards for the top {k:,}")
        tuned = f"quota and floor, {candidates:,} candidates"
        ways: dict[str, tutti.Json] = {
            "a full k each": PLAIN,
            "quota": PLAIN | {"quota": True},
            "floor": {"quota": False},
            "scout and floor": {"quota": False, "scout": True},
            "quota and floor": {},
            "quota, floor and scout": {"scout": True},
            tuned: {"candidates": candidates},
        }
        with timing.cores(2):
            layouts = {
                "In step": _walk_shards(sharded, k, 1, ways),
                "Staggered": _walk_shards(sharded, k, SHARDS, ways),
                "Skewed": _walk_shards(skewed, k, 1, ways),
            }
        steady = layouts["In step"]
        full, full_recall = steady["a full k each"]
        rows = [[f"k = {k:,}", *layouts, "Of a full k's", "Of the quota's"]]
        for name, (compared, _) in steady.items():
            cells = [f"{at[name][0]:,.0f}, {report.share(at[name][1])}" for at in layouts.values()]
            shares = [f"{compared / base:.0%}" for base in (full, steady["quota"][0])]
            rows.append([name, *cells, *shares])
        yield report.markdown(rows)
        bars[f"k = {k:,}"] = {name: compared for name, (compared, _) in steady.items()}
        compared, recall = steady[tuned]
        saving, loss = 1 - compared / full, full_recall - recall
        yield Verdict(
            f"graph in {SHARDS} shards, top {k:,}",
            f"{SAVING_TARGET:.0%} fewer comparisons, recall within {allowed_loss}",
            f"{saving:.0%}, {loss:.4f}",
            saving >= SAVING_TARGET and loss <= allowed_loss,
        )
    yield Plot("floor", f"Vectors compared in {SHARDS} shards", bars)


def _rescore(loaded: Loaded) -> Iterator[Result]:
    """The table is measured on half of the queries, and tried on the others."""
    half = len(loaded.queries) // 2
    queries = loaded.queries[:half]
    profiled = loaded.database.folder / "profiled.npy"
    np.save(profiled, np.stack(loaded.queries[half:]))
    log("profiling")
    loaded.database.ask("profile", "--query-vectors", profiled)
    rivals = [peer for peer in peers.build(loaded.data) if peer.name in RESCORE_TARGETS]
    ours = f"tutti, rescore, recall {RESCORE_RECALL}"
    with timing.cores(1), ExitStack() as stack:
        send = stack.enter_context(loaded.database.searching())
        engines: dict[str, Search[Floats]] = {
            ours: lambda query, k: send(driving.request(query, recall=RESCORE_RECALL), k),
            "tutti, quantized": lambda query, k: send(driving.request(query, mode="quantized"), k),
            "tutti, exact": driving.searcher(send),
        }
        for peer in rivals:
            engines[peer.name] = stack.enter_context(isolated(peer.name, peer.open_index))
        answers: dict[str, list[Answer]] = timing.take_turns(engines, queries, 10, RESCORE_TARGETS)
    yield "### Rescoring"
    yield (
        f"Top 10, cold caches. `tutti profile` ran on {len(loaded.queries) - half} of the queries, "
        f"and these are the other {half}."
    )
    recalls = {name: loaded.truth.mean_recall(10, each) for name, each in answers.items()}
    times = {name: timing.mean_ms(each) for name, each in answers.items()}
    rows = [[name, f"{times[name]:.2f}", report.share(recalls[name])] for name in answers]
    yield report.markdown([["Engine", "Mean ms", "Recall"], *rows])
    reached = recalls[ours]
    target = f"recall {RESCORE_RECALL} on other queries"
    yield Verdict("rescore, top 10", target, report.share(reached), reached >= RESCORE_RECALL)
    for name, ratio in RESCORE_TARGETS.items():
        yield report.at_least("rescore, top 10", times[name] / times[ours], ratio, name)
