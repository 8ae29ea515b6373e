"""The passages and queries as lower-case ASCII words, which every engine splits alike."""

import json
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from bench import tutti
from bench.data import passages, web_queries
from bench.support import cached

Kind = Literal["union", "intersection", "phrase", "faceted"]
"""A faceted query is a union that also counts its matches, in all and by source."""

CRANFIELD = Path(__file__).resolve().parents[3] / "shared/data/cranfield/queries.jsonl"

MAX_WORD = 39
"""tantivy drops longer words."""
QUESTIONS, QUESTION_WORDS = 300, 12


@dataclass(frozen=True)
class Query:
    kind: Kind
    words: str

    def syntax(self) -> str:
        """In the query language that tutti and tantivy have in common."""
        if self.kind == "intersection":
            return " ".join(f"+{word}" for word in self.words.split())
        return f'"{self.words}"' if self.kind == "phrase" else self.words

    def request(self) -> tutti.Json:
        if self.kind != "faceted":
            return {"query": self.syntax()}
        facet = {"op": "terms", "field": "source"}
        return {"query": self.syntax(), "count": True, "aggregations": {"sources": facet}}


def _words(text: str) -> str:
    """Letters and digits are kept apart, or tutti alone would also index the parts of "x86"."""
    words = re.findall(r"[a-z]+|[0-9]+", text.lower())
    return " ".join(word for word in words if len(word) <= MAX_WORD)


def documents(rows: int | None) -> Path:
    """JSON Lines of `{"id", "text"}` for the first `rows` passages, or all, that have words."""

    def write(file: Path) -> None:
        with file.open("w") as out:
            for row, text in enumerate(filter(None, map(_words, passages.first(rows)))):
                print(json.dumps({"id": tutti.id_of(row), "text": text}), file=out)

    return cached(f"data/tokens-{rows or 'all'}.jsonl", write)


def sourced_documents(rows: int | None, copies: int = 1) -> Path:
    """The same with each passage's `source`, all of them so many times over, under new ids."""

    def write(file: Path) -> None:
        pairs = zip(map(_words, passages.first(rows)), passages.first(rows, "source"), strict=True)
        members = [
            json.dumps({"text": text, "source": source})[1:] for text, source in pairs if text
        ]
        with file.open("w") as out:
            for row, rest in enumerate(members * copies):
                out.write(f'{{"id": "{tutti.id_of(row)}", {rest}\n')

    return cached(f"data/sourced-tokens-{rows or 'all'}-{copies}x.jsonl", write)


def questions(file: Path) -> list[Query]:
    """The openings of passages: long and full of common words, as questions are."""
    with file.open() as lines:
        texts = (json.loads(line)["text"].split() for line in lines)
        long = islice((words for words in texts if len(words) >= QUESTION_WORDS), QUESTIONS)
        return [Query("union", " ".join(words[:QUESTION_WORDS])) for words in long]


def cranfield() -> list[Query]:
    """Engineers' questions about aircraft, from the Cranfield experiments; none if it is absent."""
    lines = CRANFIELD.read_text(encoding="utf-8").splitlines() if CRANFIELD.is_file() else []
    return [Query("union", _words(json.loads(line)["text"])) for line in lines]


def web(kind: Kind) -> list[Query]:
    texts = web_queries.of_kind("union" if kind == "faceted" else kind)
    return [Query(kind, _words(text)) for text in texts]
