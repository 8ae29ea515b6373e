"""Queries whose right answer follows from a catalogue's names, and so needs no labels."""

import random
import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

MANY_MENTIONS = 15
SHORTEST_CHANGED = 6
"""The characters of a name that is misspelt or cut. Less of a shorter one is left than names it."""
SEPARATOR = re.compile(r"(?<=[^\W_])[-_. ]+(?=[^\W_])")


@dataclass(frozen=True)
class Kind:
    name: str
    within: int
    """A row of the right name must be among so many hits."""
    target: float | None
    as_you_type: bool = False


WHOLE = Kind("a whole name", 1, 0.99)
MENTIONED = Kind("a name that many rows mention", 1, 0.97)
EDITED = Kind("a name with one edit", 3, 0.9)
CUT = Kind("a name less two letters", 10, 0.9)
TYPED = Kind("a name less two letters, `as_you_type`", 10, 0.9, as_you_type=True)
SEPARATED = Kind("a name with other separators", 1, None)
KINDS = (WHOLE, MENTIONED, EDITED, CUT, TYPED, SEPARATED)

Queries = list[tuple[str, str]]
"""Each is what is typed, and the name that is meant."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def much_mentioned(rows: Sequence[Mapping[str, Any]], title: str) -> list[str]:
    """The names whose words, in order, are in many rows that have another name."""
    names = {row[title]: _words(row[title]) for row in rows}
    starts = {words[:end] for words in names.values() for end in range(1, len(words) + 1)}

    def phrases(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for start in range(len(words)):
            end = start + 1
            while end <= len(words) and words[start:end] in starts:
                yield words[start:end]
                end += 1

    mentions: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        texts = (_words(value) for value in row.values() if isinstance(value, str))
        mentions.update({it for words in texts for it in phrases(words)} - {names[row[title]]})
    return sorted(name for name, words in names.items() if mentions[words] >= MANY_MENTIONS)


def edit(name: str, rng: random.Random) -> str:
    """Drops, replaces or adds a letter, or swaps two, anywhere."""
    places = [at for at, each in enumerate(name) if each.isalpha()]
    if len(name) < SHORTEST_CHANGED or not places:
        return name
    at = rng.choice(places)
    letter = rng.choice(string.ascii_lowercase)
    head, old, tail = name[:at], name[at], name[at + 1 :]
    edits = [head + tail, head + letter + tail, head + old + letter + tail]
    if tail[:1].isalpha():
        edits.append(head + tail[0] + old + tail[1:])
    return rng.choice(edits)


def cut(name: str, _: random.Random) -> str:
    return name[:-2] if len(name) >= SHORTEST_CHANGED and name[-2:].isalpha() else name


def separate(name: str, rng: random.Random) -> str:
    return SEPARATOR.sub(rng.choice(["", " ", "-"]), name)


def draw(
    rows: Sequence[Mapping[str, Any]], title: str, count: int, seed: int
) -> dict[str, Queries]:
    """Up to `count` queries for the name of each kind. No changed name is that of any row."""
    names = sorted({row[title] for row in rows})
    taken = {name.casefold() for name in names}
    rng = random.Random(seed)

    def whole(pool: Sequence[str]) -> Queries:
        return [(name, name) for name in rng.sample(pool, min(count, len(pool)))]

    def changed(change: Callable[[str, random.Random], str]) -> Queries:
        pairs = ((change(name, rng), name) for name in rng.sample(names, len(names)))
        return list(islice((it for it in pairs if it[0].casefold() not in taken), count))

    starts = changed(cut)
    return {
        WHOLE.name: whole(names),
        MENTIONED.name: whole(much_mentioned(rows, title)),
        EDITED.name: changed(edit),
        CUT.name: starts,
        TYPED.name: starts,
        SEPARATED.name: changed(separate),
    }
