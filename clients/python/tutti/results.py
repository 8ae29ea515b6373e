"""What requests give back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class _Record:
    @classmethod
    def of(cls, json: Json) -> Self:
        """Ignores the members that a later server may add."""
        return cls(**{each.name: json[each.name] for each in fields(cls) if each.name in json})


@dataclass(frozen=True)
class Hit(_Record):
    id: str
    score: float
    document: Json = field(default_factory=dict)
    highlights: Json = field(default_factory=dict)
    explain: Json | None = None
    vector_index: int | None = None
    scores: Json | None = None


@dataclass(frozen=True)
class Results(_Record):
    """One page. Iterating over it gives its hits."""

    hits: list[Hit]
    exact: bool
    version: int
    stats: Json = field(repr=False)
    next: str | None = field(default=None, repr=False)
    total: int | None = None
    aggregations: Json = field(default_factory=dict)
    recall: float | None = None
    corrections: list[Json] = field(default_factory=list)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)


@dataclass(frozen=True)
class Suggestion(_Record):
    id: str
    text: str
    score: float
    kind: str
    highlights: list[list[int]]
    layer: str | None = None


@dataclass(frozen=True)
class Outcome(_Record):
    """What a write did. An ingest also says how it read its input."""

    version: int
    added: int
    replaced: int
    deleted: int
    copies: int = 1
    """How many disks held the write when it was acknowledged."""
    inferred: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    ids: list[str] = field(default_factory=list)
    """In a dry run, the first few of the ids that would be deleted."""
    title: str | None = None
    """The field that names a document, if this ingest inferred it."""
    read: list[str] = field(default_factory=list)
    """How an ingest read each file."""
    widened: list[Json] = field(default_factory=list)
    """The inferred fields that got a wider type, each as `field`, `from`, `to` and `cause`."""


@dataclass(frozen=True)
class Version(_Record):
    """A version that is kept, and what it did to each collection."""

    version: int
    time: str
    changes: list[Json]
    unrecorded: bool = False
    """It has no summary, so `changes` is empty whatever it did."""
