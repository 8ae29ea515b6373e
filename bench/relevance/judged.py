"""nDCG@10 on SciFact and Cranfield: by words, by vectors, and by both.

`python -m bench.relevance.judged PROGRAM` measures the words alone, which takes seconds.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bench import report, tutti
from bench.data.judged_sets import CRANFIELD, E5, MINILM, SCIFACT, JudgedSet, Model
from bench.report import Result, Verdict
from bench.support import BenchError
from bench.support import run as run_command
from bench.vectors import driving

SETS, MODELS = (SCIFACT, CRANFIELD), (MINILM, E5)
WORDS_TARGETS = {SCIFACT: 0.665, CRANFIELD: 0.367}
HYBRID_TARGETS = {SCIFACT: 0.715, CRANFIELD: 0.414}
"""With MiniLM."""

Scores = dict[str, float]


def ndcg(database: tutti.Database, judged: JudgedSet, requests: Sequence[tutti.Json]) -> float:
    """Takes a request for each of the set's queries."""
    lines = "".join(json.dumps(tutti.ids_alone(request, 10)) + "\n" for request in requests)
    output = run_command(*database.command("search", "--requests", "-"), stdin=lines)
    answers = [json.loads(line) for line in output.splitlines()]
    for answer in answers:
        if "error" in answer:
            raise BenchError(f"tutti answered with an error: {json.dumps(answer['error'])}")
    return judged.ndcg([[hit["id"] for hit in answer["hits"]] for answer in answers])


def _words(text: str) -> tutti.Json:
    """As in BEIR, this leaves out Cranfield's authors and journals."""
    return {"text": text, "fields": ["title", "text"]}


def _by_words(program: Path, judged: JudgedSet) -> Iterator[tuple[str, float]]:
    with tutti.new_database(program) as database:
        database.ask("ingest", judged.corpus)
        words = [_words(text) for text in judged.queries.values()]
        yield "words", ndcg(database, judged, words)
        yield "words, `bm25`", ndcg(database, judged, [it | {"ranking": "bm25"} for it in words])


def _by_model(program: Path, judged: JudgedSet, model: Model) -> Iterator[tuple[str, float]]:
    folder = judged.vectors(model)
    vectors = [driving.request(query) for query in np.load(folder / "queries.npy")]
    both = [it | _words(text) for it, text in zip(vectors, judged.queries.values(), strict=True)]
    with tutti.new_database(program) as database:
        database.ask("ingest", judged.corpus, "--vectors", f"v={folder / 'documents.npy'}")
        yield f"{model.name}, vectors", ndcg(database, judged, vectors)
        for method in ("rrf", "blend"):
            requests = [it | {"fusion": {"method": method}} for it in both]
            yield f"{model.name}, `{method}`", ndcg(database, judged, requests)


def _at_least(work: str, score: float, target: float, of: str = "") -> Verdict:
    return Verdict(work, f"nDCG@10 of {target:.3f}{of}", f"{score:.4f}", score >= target)


def _verdicts(judged: JudgedSet, scores: Scores) -> Iterator[Verdict]:
    yield _at_least(f"{judged.name}, words", scores["words"], WORDS_TARGETS[judged])
    yield _at_least(f"{judged.name}, hybrid", scores["MiniLM, `blend`"], HYBRID_TARGETS[judged])
    for model in MODELS:
        blend, rrf = (scores[f"{model.name}, `{method}`"] for method in ("blend", "rrf"))
        yield _at_least(f"{judged.name}, `blend` with {model.name}", blend, rrf, ", as `rrf`")


def run(options: argparse.Namespace) -> Iterator[Result]:
    scores = {judged: dict(_by_words(options.tutti, judged)) for judged in SETS}
    for judged in SETS:
        for model in MODELS:
            scores[judged].update(_by_model(options.tutti, judged, model))
    yield "## Relevance"
    yield (
        "nDCG@10 on titles and texts, with no schema. all-MiniLM-L6-v2 reads a text's first 256 "
        "tokens, and e5-small-v2 its first 128. Both have quantized weights."
    )
    rows = [[way, *(f"{scores[judged][way]:.4f}" for judged in SETS)] for way in scores[SCIFACT]]
    yield report.markdown([["Search", *(judged.name for judged in SETS)], *rows])
    for judged in SETS:
        yield from _verdicts(judged, scores[judged])


if __name__ == "__main__":
    for each in SETS:
        for way, score in _by_words(Path(sys.argv[1]).absolute(), each):
            print(f"{each.name}, {way}: {score:.4f}", flush=True)
