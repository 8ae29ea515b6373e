"""What the default ranking and a boost cost, and `as_you_type` beside Meilisearch."""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import fmean

import numpy as np

from bench import report, server, timing, tutti
from bench.data import catalogues
from bench.keywords import corpus
from bench.relevance import meilisearch
from bench.report import Result
from bench.support import BenchError, expect, log
from bench.timing import Answer, Search
from bench.tutti import Json

HITS = 10
MOST_RATIO = 1.5
CHECKED_ONE_IN = 10
TYPED_NAMES = 100
TYPED_WORDS = 3

PLAIN, DEFAULT, BOOSTED = '`"ranking": "bm25"`', "the default", "the default with a `boost`"
RANKINGS: dict[str, Json] = {
    PLAIN: {"ranking": "bm25"},
    DEFAULT: {},
    BOOSTED: {"boost": [{"field": "sales", "weight": 1}]},
}


def _as_text(search: Search[Json], keys: Json) -> Search[str]:
    return lambda text, k: search({"text": text, **keys}, k)


def _check(texts: Sequence[str], answers: Sequence[Answer], twin: Search[str]) -> None:
    for text, answer in list(zip(texts, answers, strict=True))[::CHECKED_ONE_IN]:
        expect(f"the top of {text!r}", answer.rows.tolist(), twin(text, HITS).rows.tolist())


def _time_rankings(options: argparse.Namespace) -> dict[str, float]:
    """The mean, in microseconds, of each question's best run."""
    file = corpus.documents(options.rows)
    texts = [query.words for query in corpus.questions(file)][: options.queries]
    rng = random.Random(options.seed)
    with tutti.new_database(options.tutti) as database, file.open() as lines:
        log("loading the passages")
        passages = ({**json.loads(it), "sales": int(rng.paretovariate(1))} for it in lines)
        database.load(passages, {}, "--shards", "1")
        with timing.cores(1), database.searching() as search:
            engines = {name: _as_text(search, keys) for name, keys in RANKINGS.items()}
            runs = timing.warm_runs(engines, texts, HITS)
            for name, keys in RANKINGS.items():
                twin = _as_text(search, keys | {"prune": False})
                _check(texts, [answers[0] for answers in runs[name]], twin)
    return {
        name: fmean(min(answer.seconds for answer in answers) for answers in each) * 1e6
        for name, each in runs.items()
    }


def _keystrokes(rows: Sequence[Json], count: int, seed: int) -> list[str]:
    """Every start of some names, and of the first words of their descriptions."""
    texts = []
    for row in random.Random(seed).sample(rows, count):
        texts += [row["name"], " ".join(row["description"].split()[:TYPED_WORDS])]
    return [text[:end] for text in texts for end in range(1, len(text) + 1)]


def _time_typing(options: argparse.Namespace) -> dict[str, list[Answer]]:
    packages = catalogues.packages()
    texts = _keystrokes(packages.rows(), options.queries or TYPED_NAMES, options.seed)
    with tutti.new_database(options.tutti) as database:
        database.ask("ingest", packages.file)
        with (
            meilisearch.serving(packages) as peer,
            server.serve(database) as target,
            closing(server.Session(target)) as session,
        ):

            def ours(request: Json, k: int) -> Answer:
                path = "/v1/collections/default/search"
                return tutti.answer_of(*session.exchange("POST", path, {**request, "k": k}))

            def theirs(text: str, k: int) -> Answer:
                hits, seconds = meilisearch.search(peer, text, k)
                return Answer(np.array([hit["id"] for hit in hits], np.int64), seconds)

            typing = {"as_you_type": True}
            engines = {"tutti": _as_text(ours, typing), "Meilisearch": theirs}
            answers = timing.take_turns(engines, texts, HITS, cold=False)
            _check(texts, answers["tutti"], _as_text(ours, typing | {"prune": False}))
    for name, each in answers.items():
        # Every text is the start of some row's words, though a few are only punctuation.
        if fmean(len(answer.rows) > 0 for answer in each) < 0.95:
            raise BenchError(f"wrong answer: {name} finds nothing for over 5% of the keystrokes")
    return answers


def run(options: argparse.Namespace) -> Iterator[Result]:
    us = _time_rankings(options)
    yield "## The cost of ranking"
    yield (
        f"The keyword suite's questions as `text`, top {HITS}, on one core, with no schema. The "
        "boost is by a number with a long tail, drawn for each passage. Times are the mean of each "
        f"question's best run, and one answer in {CHECKED_ONE_IN} is checked against "
        "`prune: false`."
    )
    yield report.markdown([["Ranking", "µs"], *([name, f"{it:,.0f}"] for name, it in us.items())])
    yield report.at_most("questions, by default", us[DEFAULT] / us[PLAIN], MOST_RATIO, "plain BM25")
    yield report.at_most(
        "questions, with a boost", us[BOOSTED] / us[DEFAULT], MOST_RATIO, "the default"
    )

    answers = _time_typing(options)
    ms = {
        name: np.percentile([answer.seconds * 1e3 for answer in each], [50, 99])
        for name, each in answers.items()
    }
    yield (
        f"`as_you_type` on the package index, for each of {len(answers['tutti']):,} keystrokes of "
        f"names and descriptions. Both servers are warm, have their defaults, and return {HITS} "
        "whole documents over one HTTP connection."
    )
    rows = ([name, *(f"{it:.2f}" for it in each)] for name, each in ms.items())
    yield report.markdown([["Engine", "Median, ms", "99th percentile, ms"], *rows])
    ratios = ms["Meilisearch"] / ms["tutti"]
    for which, ratio in zip(("median", "99th percentile"), ratios, strict=True):
        yield report.at_least(f"`as_you_type`, {which}", float(ratio), 1, "Meilisearch")
