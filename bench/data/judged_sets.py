"""The collections whose queries come with judgments, in BEIR's layout, and their vectors."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log2
from pathlib import Path
from statistics import fmean

import numpy as np

from bench.data import embedding
from bench.support import BenchError, cached

ROOT = Path(__file__).resolve().parents[3] / "shared/data"


@dataclass(frozen=True)
class Model:
    """An embedder, and what its makers ask for before each kind of text."""

    name: str
    load: Callable[[], embedding.Embedder]
    before_query: str = ""
    before_document: str = ""


MINILM = Model("MiniLM", lambda: embedding.minilm(max_tokens=256, batch=1))
E5 = Model("e5", lambda: embedding.quantized_e5(max_tokens=128), "query: ", "passage: ")


def _rows(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def _discounted(gains: Sequence[int]) -> float:
    return sum(gain / log2(place + 2) for place, gain in enumerate(gains[:10]))


@dataclass(frozen=True)
class JudgedSet:
    name: str

    @property
    def _corpus(self) -> Path:
        return ROOT / self.name.lower() / "corpus.jsonl"

    @property
    def present(self) -> bool:
        return self._corpus.is_file()

    @property
    def corpus(self) -> Path:
        if not self.present:
            raise BenchError(f"{self._corpus} is missing")
        return self._corpus

    @cached_property
    def grades(self) -> dict[str, dict[str, int]]:
        """By query and document, for the documents that are relevant."""
        grades: dict[str, dict[str, int]] = {}
        for line in self.corpus.with_name("qrels.tsv").read_text().splitlines()[1:]:
            query, document, grade = line.split("\t")
            if int(grade):
                grades.setdefault(query, {})[document] = int(grade)
        return grades

    @cached_property
    def queries(self) -> dict[str, str]:
        """The texts of those that have a relevant document, by id."""
        rows = _rows(self.corpus.with_name("queries.jsonl"))
        return {row["_id"]: row["text"] for row in rows if row["_id"] in self.grades}

    def ndcg(self, rankings: Sequence[Sequence[str]]) -> float:
        """The mean nDCG@10, with linear gain, of a list of ids for each query."""
        return fmean(
            _discounted([self.grades[query].get(document, 0) for document in ranking])
            / _discounted(sorted(self.grades[query].values(), reverse=True))
            for query, ranking in zip(self.queries, rankings, strict=True)
        )

    def vectors(self, model: Model) -> Path:
        """A folder with `documents.npy` and `queries.npy`, made now if the cache lacks it."""

        def write(folder: Path) -> None:
            embedder = model.load()
            texts = [f"{row['title']}\n{row['text']}" for row in _rows(self.corpus)]
            documents = embedder.embed([model.before_document + text for text in texts])
            queries = embedder.embed([model.before_query + text for text in self.queries.values()])
            folder.mkdir()
            np.save(folder / "documents.npy", documents)
            np.save(folder / "queries.npy", queries)

        return cached(f"data/{self.name}-{model.name}".lower(), write)


SCIFACT, CRANFIELD = JudgedSet("SciFact"), JudgedSet("Cranfield")
