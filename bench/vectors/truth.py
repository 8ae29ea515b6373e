"""The true nearest neighbours, by brute force."""

import copy
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from bench.data.vector_sets import Metric
from bench.support import BenchError, Floats, Mask, Rows
from bench.timing import Answer

BLOCK_ROWS = 4096


def _scores(queries32: Floats, vectors32: Floats, metric: Metric) -> Floats:
    queries, vectors = queries32.astype(np.float64), vectors32.astype(np.float64)
    dots = queries @ vectors.T
    query_squares = np.square(queries).sum(axis=1, keepdims=True)
    vector_squares = np.einsum("ij,ij->i", vectors, vectors)
    if metric == "cosine":
        scores = dots / np.sqrt(query_squares * vector_squares)
    else:
        scores = 2 * dots - query_squares - vector_squares
    return np.asarray(scores, dtype=np.float32)


def _blocks(rows: Rows) -> list[Rows]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _among_the_best(scores: Floats, k: int) -> Mask:
    """Along the last axis, the best k and any that tie with the last of them."""
    last = np.partition(scores, -k)[..., -k, np.newaxis]
    return scores >= last


def _shortlist(vectors: Floats, queries: Floats, metric: Metric, depth: int) -> Rows:
    """The rows that some query has among its best. Only these and one block are held at once."""
    rows, scores = np.empty(0, np.int64), np.empty((len(queries), 0), np.float32)
    for block in _blocks(np.arange(len(vectors))):
        rows = np.concatenate([rows, block])
        scores = np.hstack([scores, _scores(queries, vectors[block], metric)])
        kept = _among_the_best(scores, min(depth, len(rows))).any(axis=0)
        rows, scores = rows[kept], scores[:, kept]
    return rows


class Truth:
    """Every row's score for every query: computed in float64, and rounded once to float32."""

    def __init__(
        self, vectors: Floats, queries: Floats, metric: Metric, depth: int | None = None
    ) -> None:
        """With a `depth` it needs little memory, and knows no larger k and no filter."""
        rows = _shortlist(vectors, queries, metric, depth) if depth else np.arange(len(vectors))
        self._rows: Rows = rows
        self._scores = np.hstack([_scores(queries, vectors[at], metric) for at in _blocks(rows)])
        self._masks = [np.ones(len(rows), np.bool_)] * len(queries)

    def among(self, masks: Sequence[Mask]) -> "Truth":
        """The truth when each query may find only the rows of its mask."""
        narrowed = copy.copy(self)
        narrowed._masks = list(masks)
        return narrowed

    def from_query(self, first: int) -> "Truth":
        """The truth for answers that start at that query."""
        later = copy.copy(self)
        later._scores, later._masks = self._scores[first:], self._masks[first:]
        return later

    def _contenders(self, query: int, k: int) -> tuple[Rows, Floats]:
        """The best k rows and any that tie with the last of them, in row order, with scores."""
        admitted = np.flatnonzero(self._masks[query])
        best = admitted[_among_the_best(self._scores[query, admitted], k)]
        return self._rows[best], self._scores[query, best]

    def top(self, query: int, k: int) -> Rows:
        """The one right answer: by score descending, then by row."""
        rows, scores = self._contenders(query, k)
        return rows[np.argsort(-scores, kind="stable")[:k]]

    def recall(self, query: int, k: int, found: Rows) -> float:
        """The share of the top k that was found. A row that ties with the kth is as good as it."""
        contenders, scores = self._contenders(query, k)
        tied = scores == scores.min()
        hit = np.isin(contenders, found[:k])
        # Tied rows can fill only the places that the better rows leave.
        places_for_ties = k - int((~tied).sum())
        return (int(hit[~tied].sum()) + min(int(hit[tied].sum()), places_for_ties)) / k

    def mean_recall(self, k: int, answers: Sequence[Answer]) -> float:
        return fmean(self.recall(query, k, answer.rows) for query, answer in enumerate(answers))

    def require_exact(self, k: int, answers: Sequence[Answer]) -> None:
        """Holds tutti to its promise: the true top k, in order, with ties settled by id."""
        for query, answer in enumerate(answers):
            expected = self.top(query, k)
            if len(answer.rows) != k:
                raise BenchError(f"tutti gave query {query} {len(answer.rows):,} hits, not {k:,}")
            if wrong := np.flatnonzero(answer.rows != expected).tolist():
                raise BenchError(
                    f"tutti is wrong on query {query}: hit {wrong[0] + 1} is row "
                    f"{answer.rows[wrong[0]]}, where brute force has row {expected[wrong[0]]} "
                    f"(recall {self.recall(query, k, answer.rows):.4f})"
                )
