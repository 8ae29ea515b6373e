"""WordNet's 117,659 senses, as the documents that `./dev demo` makes of them."""

import json
from pathlib import Path

from bench.data.debian import unpacked
from bench.support import cached
from bench.tutti import Json


def load() -> list[Json]:
    senses: list[Json] = json.loads(cached("data/wordnet.json", _write).read_text())
    return senses


def _sense(part: str, line: str) -> Json:
    head, _, gloss = line.partition(" | ")
    offset, topic, _, count, *rest = head.split()
    words = [word.partition("(")[0] for word in rest[: 2 * int(count, 16) : 2]]
    return {
        "id": f"{part}-{offset}",
        "words": ", ".join(words).replace("_", " "),
        "definition": gloss.strip(),
        "part": part,
        "topic": int(topic),
    }


def _write(file: Path) -> None:
    with unpacked("wordnet-base") as root:
        senses = [
            _sense(part, line)
            for part in ("noun", "verb", "adj", "adv")
            for line in (root / f"usr/share/wordnet/data.{part}").read_text().splitlines()
            if not line.startswith(" ")  # the licence
        ]
    file.write_text(json.dumps(senses))
