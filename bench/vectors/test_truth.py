"""Checks the judge on cases small enough to work out by hand: `python -m unittest`."""

import unittest
from itertools import product

import numpy as np

from bench.support import BenchError
from bench.timing import Answer
from bench.vectors.truth import BLOCK_ROWS, Truth

# From (1, 0), the squared distances are 4, 1, 0, 1, 1 and the cosines 1, 0.71, 1, 0.71, 1.
VECTORS = np.array([[3, 0], [1, 1], [1, 0], [1, -1], [2, 0]], np.float32)
QUERIES = np.array([[1, 0]], np.float32)
L2 = Truth(VECTORS, QUERIES, "l2")


class TruthTest(unittest.TestCase):
    def test_ties_go_by_row(self) -> None:
        self.assertEqual(L2.top(0, 3).tolist(), [2, 1, 3])

    def test_only_rows_that_pass_are_found(self) -> None:
        self.assertEqual(
            L2.among([np.array([1, 0, 0, 1, 1], np.bool_)]).top(0, 3).tolist(), [3, 4, 0]
        )
        self.assertEqual(Truth(VECTORS, QUERIES, "cosine").top(0, 4).tolist(), [0, 2, 4, 1])

    def test_each_query_has_its_own_filter(self) -> None:
        masks = [np.arange(5) < 2, np.arange(5) > 2]
        truth = Truth(VECTORS, np.repeat(QUERIES, 2, axis=0), "l2").among(masks)
        self.assertEqual([truth.top(query, 2).tolist() for query in (0, 1)], [[1, 0], [3, 4]])
        self.assertEqual(truth.from_query(1).top(0, 2).tolist(), [3, 4])

    def test_a_depth_changes_no_answer_within_it(self) -> None:
        """Over several blocks, of so few distinct rows that many tie."""
        numbers = np.random.default_rng(1).integers(0, 9, (3 * BLOCK_ROWS, 3)).astype(np.float32)
        whole, bounded = (Truth(numbers[4:], numbers[:4], "l2", depth) for depth in (None, 30))
        for query, k in product(range(4), (1, 30)):
            self.assertEqual(bounded.top(query, k).tolist(), whole.top(query, k).tolist())
            later = whole.top(query, 3 * k)[k:]
            self.assertEqual(bounded.recall(query, k, later), whole.recall(query, k, later))

    def test_a_tie_counts_but_replaces_no_better_row(self) -> None:
        cases = [([2, 4], 1), ([1, 3], 0.5), ([2, 2], 0.5), ([2, -1], 0.5), ([2], 0.5), ([0], 0)]
        for found, recall in cases:
            self.assertEqual(L2.recall(0, 2, np.array(found)), recall, found)

    def test_only_the_one_right_answer_is_exact(self) -> None:
        L2.require_exact(2, [Answer(np.array([2, 1]), 0)])
        for rows in ([2, 3], [1, 2], [2, 0], [2], [2, 1, 3]):
            with self.assertRaises(BenchError, msg=rows):
                L2.require_exact(2, [Answer(np.array(rows), 0)])
