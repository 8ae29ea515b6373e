"""nDCG@10 on SciFact by words, by all-MiniLM-L6-v2 through `tutti-embed`, and by both."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from math import log2
from pathlib import Path
from statistics import fmean

from bench import report, tutti
from bench.report import Result, Verdict
from bench.support import BenchError, log
from bench.support import run as run_command

ROOT = Path(__file__).resolve().parents[2]
SCIFACT = ROOT.parent / "shared/data/scifact"
WEIGHTS = "onnx/model_quantized.onnx"


def _ndcg(found: list[str], relevant: set[str]) -> float:
    gains = [1 / log2(place + 2) for place in range(10)]
    gained = sum(gain for gain, each in zip(gains, found, strict=False) if each in relevant)
    return gained / sum(gains[: len(relevant)])


def _measure(database: tutti.Database, url: str) -> dict[str, float]:
    relevant: dict[str, set[str]] = {}
    for line in (SCIFACT / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        if int(grade):
            relevant.setdefault(query, set()).add(document)
    rows = map(json.loads, (SCIFACT / "queries.jsonl").read_text().splitlines())
    texts = {row["_id"]: row["text"] for row in rows if row["_id"] in relevant}
    log("embedding SciFact")
    database.ask("ingest", SCIFACT / "corpus.jsonl", "--embed", "v=title,text", "--embed-url", url)
    scores = {}
    for way, keys in {
        "words": ["text"],
        "vectors": ["vector"],
        "hybrid": ["text", "vector"],
    }.items():
        sides = [{"text": text, "vector": {"text": text}} for text in texts.values()]
        lines = "".join(json.dumps({key: each[key] for key in keys}) + "\n" for each in sides)
        command = database.command("search", "--requests", "-", "--embed-url", url)
        answers = map(json.loads, run_command(*command, stdin=lines).splitlines())
        scores[way] = fmean(
            _ndcg([hit["id"] for hit in answer["hits"]], relevant[query])
            for query, answer in zip(texts, answers, strict=True)
        )
    return scores


def run(options: argparse.Namespace) -> Iterator[Result]:
    if not SCIFACT.is_dir():
        raise BenchError(f"{SCIFACT} is missing")
    command = [sys.executable, "-m", "tutti.sidecar", "--port", "0", "--file", WEIGHTS]
    env = os.environ | {"PYTHONPATH": str(ROOT / "clients/python")}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as sidecar:
        try:
            assert sidecar.stdout
            settings = dict(word.split("=") for word in sidecar.stdout.readline().split()[1:])
            with tutti.new_database(options.tutti) as database:
                scores = _measure(database, settings["TUTTI_EMBED_URL"])
        finally:
            sidecar.terminate()
    yield "## Relevance"
    yield "SciFact's test queries with every default, and all-MiniLM-L6-v2 in 8-bit weights."
    yield report.markdown(
        [["Search", "nDCG@10"], *([way, f"{it:.4f}"] for way, it in scores.items())]
    )
    best = max(scores["words"], scores["vectors"])
    yield Verdict(
        "SciFact, hybrid",
        "above both of its sides",
        f"{scores['hybrid'] - best:+.4f}",
        scores["hybrid"] > best,
    )
