"""The suggest suite: autocomplete on every keystroke, beside completype."""

import argparse
import json
import math
import os
import random
import string
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from statistics import fmean, median

import completype
import numpy as np

from bench import report, timing, tutti
from bench.data import titles
from bench.report import Result
from bench.support import BenchError, log
from bench.timing import Answer, Search

K = 10
TITLES = 500
MESSAGES_MICROSECONDS = 50
PEER = "completype"


@dataclass(frozen=True)
class Keystroke:
    prefix: str
    row: int
    """Of the title that is being typed."""


def _with_typo(title: str, chance: random.Random) -> str:
    at = chance.randrange(len(title))
    before, after, letter = title[:at], title[at + 1 :], chance.choice(string.ascii_lowercase)
    return chance.choice(
        [
            before + after,
            before + letter + after,
            before + letter + title[at:],
            before + after[:1] + title[at] + after[1:],
        ]
    )


def _keystrokes(texts: Sequence[str], count: int, typos: bool) -> list[Keystroke]:
    chance = random.Random(1)
    keystrokes = []
    for row in range(0, len(texts), max(1, len(texts) // count))[:count]:
        typed = _with_typo(texts[row], chance) if typos else texts[row]
        keystrokes += [Keystroke(typed[: end + 1], row) for end in range(len(typed))]
    return keystrokes


def _ingest(database: tutti.Database, popularity: Mapping[str, int], *options: str) -> float:
    """The seconds that it takes to make one segment."""
    file = database.folder / "titles.jsonl"
    with file.open("w") as out:
        for row, (text, views) in enumerate(popularity.items()):
            print(json.dumps({"id": tutti.id_of(row), "text": text, "views": views}), file=out)
    os.sync()
    start = time.perf_counter()
    database.ask("ingest", file, "--threads", "1", *options)
    database.ask("compact", "--threads", "1")
    return time.perf_counter() - start


def _size(database: tutti.Database) -> int:
    return sum(int(shard["bytes"]) for shard in database.ask("status")["layout"])


def _build_peer(popularity: Mapping[str, int]) -> tuple[completype.Index, float]:
    most = math.log1p(max(popularity.values()))
    documents = [
        {"id": row, "text": text, "popularity": math.log1p(views) / most}
        for row, (text, views) in enumerate(popularity.items())
    ]
    start = time.perf_counter()
    return completype.Index.from_documents(documents), time.perf_counter() - start


def _peer_search(index: completype.Index) -> Search[Keystroke]:
    def search(keystroke: Keystroke, k: int) -> Answer:
        start = time.perf_counter()
        found = index.complete(keystroke.prefix, k)
        seconds = time.perf_counter() - start
        return Answer(np.array([each.id for each in found], np.int64), seconds)

    return search


def _check(search: Search[Keystroke], keystrokes: Sequence[Keystroke]) -> None:
    """Whatever a longer list skips less, it must start alike."""
    for keystroke in keystrokes[::10]:
        if search(keystroke, K).rows.tolist() != search(keystroke, 50 * K).rows[:K].tolist():
            raise BenchError(f"the suggestions for {keystroke.prefix!r} depend on k")


@dataclass(frozen=True)
class Figures:
    median_us: float
    p99_us: float
    reciprocal_rank: float


def _figures(answers: Sequence[Answer], keystrokes: Sequence[Keystroke]) -> Figures:
    times = sorted(answer.seconds * 1e6 for answer in answers)
    ranks = (
        np.flatnonzero(answer.rows == keystroke.row)
        for answer, keystroke in zip(answers, keystrokes, strict=True)
    )
    mean = fmean(1 / (rank[0] + 1) if len(rank) else 0 for rank in ranks)
    return Figures(median(times), times[len(times) * 99 // 100], mean)


def _verdicts(work: str, ours: Figures, theirs: Figures) -> Iterator[Result]:
    allowed = f"{PEER}'s median, with {MESSAGES_MICROSECONDS} µs allowed"
    allowed_us = theirs.median_us + MESSAGES_MICROSECONDS
    yield report.at_most(work, ours.median_us / allowed_us, 1, allowed)
    yield report.at_most(work, ours.p99_us / theirs.p99_us, 1, f"{PEER}'s 99th percentile")
    ranks = ours.reciprocal_rank / theirs.reciprocal_rank
    yield report.at_least(work, ranks, 1, f"{PEER}'s mean reciprocal rank")


def _typing(
    engines: Mapping[str, Search[Keystroke]], texts: Sequence[str], count: int
) -> Iterator[Result]:
    rows = [["Typed", "Engine", "Prefixes", "Median µs", "99th percentile µs", "Mean 1 / rank"]]
    for work, typos in ("clean", False), ("with a typo", True):
        log(f"typing {work}")
        keystrokes = _keystrokes(texts, count, typos)
        answers = timing.take_turns(engines, keystrokes, K, cold=False)
        _check(engines["tutti"], keystrokes)
        figures = {name: _figures(each, keystrokes) for name, each in answers.items()}
        for name, each in figures.items():
            times = [f"{us:,.0f}" for us in (each.median_us, each.p99_us)]
            rows.append([work, name, f"{len(keystrokes):,}", *times, f"{each.reciprocal_rank:.4f}"])
        yield from _verdicts(f"titles, {work}", figures["tutti"], figures[PEER])
    yield report.markdown(rows, text_columns=2)


def run(options: argparse.Namespace) -> Iterator[Result]:
    popularity = dict(list(titles.load().items())[: options.rows])
    count = options.queries or TITLES
    yield "## Suggestions"
    yield (
        f"One core of {timing.cpu_name()}, warm caches; {PEER} {version(PEER)}. "
        f"{len(popularity):,} titles: GeoNames' cities with their populations, and WordNet's "
        f"lemmas. Every prefix of {count} of them, drawn evenly; top {K}. Both engines remember "
        "prefixes of up to three characters. tutti's build is a whole ingest from JSON Lines, and "
        "its size is what `--suggest` adds."
    )
    with (
        timing.cores(1),
        tutti.new_database(options.tutti) as database,
        tutti.new_database(options.tutti) as plain,
    ):
        log("building")
        seconds = _ingest(database, popularity, "--suggest", "text", "--popularity", "views")
        _ingest(plain, popularity)
        size = _size(database) - _size(plain)
        index, peer_seconds = _build_peer(popularity)
        peer_size = sum(segment.size_bytes for segment in index.segments())
        builds = {"tutti": (seconds, size), PEER: (peer_seconds, peer_size)}
        rows = [[name, f"{s:.2f}", f"{b / 1e6:.1f}"] for name, (s, b) in builds.items()]
        yield report.markdown([["Engine", "Seconds to build", "MB"], *rows])
        yield report.at_most("titles", seconds / peer_seconds, 1.5, f"{PEER}'s time to build")
        yield report.at_most("titles", size / peer_size, 1.2, f"{PEER}'s size")
        with database.suggesting() as send:
            engines: dict[str, Search[Keystroke]] = {
                "tutti": lambda keystroke, k: send(keystroke.prefix, k),
                PEER: _peer_search(index),
            }
            yield from _typing(engines, list(popularity), count)
