"""Sums an engine's answers up as a time and a recall."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench.timing import Answer, mean_ms
from bench.vectors.driving import RECALL
from bench.vectors.truth import Truth

EXACT, NEARLY = "tutti", f"tutti, recall {RECALL}"
"""The names of tutti among the engines."""


class Outcome(NamedTuple):
    ms: float
    recall: float


Outcomes = dict[str, Outcome]


def judge(truth: Truth, k: int, answers: Mapping[str, Sequence[Answer]]) -> Outcomes:
    """Each engine's means. It fails unless the answers of `EXACT` are the true ones."""
    truth.require_exact(k, answers[EXACT])
    return {
        name: Outcome(mean_ms(each), truth.mean_recall(k, each)) for name, each in answers.items()
    }
