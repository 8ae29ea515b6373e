"""The large set is made as its description says."""

from pathlib import Path

import numpy as np

from bench.data import vector_sets


def test_a_blend_lies_halfway_between_its_own_vector_and_another(tmp_path: Path) -> None:
    axes, rows = 7, vector_sets.BLEND_BLOCK_ROWS + 5
    vector_sets.write_blends(np.eye(axes, dtype=np.float32), rows, tmp_path / "blends.npy")
    blends = np.load(tmp_path / "blends.npy")
    assert np.allclose(blends[np.arange(rows), np.arange(rows) % axes], 0.5**0.5)
    assert np.allclose(np.sort(blends), [0] * (axes - 2) + [0.5**0.5] * 2)
    assert len(np.unique(blends, axis=0)) == axes * (axes - 1) // 2
