"""What a search reads from the disk when none of its files is in memory."""

import json
import os
import resource

import numpy as np
import pytest

ROWS, DIMENSIONS = 12_000, 128


def bytes_from_disk(db, action):
    for file in db.folder.rglob("*.seg"):
        descriptor = os.open(file, os.O_RDONLY)
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    result = action()
    return (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before) * 512, result


@pytest.mark.slow
def test_a_cold_search_reads_little_more_than_it_needs(db):
    spreads = 0.95 ** np.arange(DIMENSIONS)
    vectors = np.random.default_rng(1).standard_normal((ROWS + 1, DIMENSIONS)) * spreads
    np.save(db.folder / "vectors.npy", vectors[1:].astype(np.float32))
    db.ingest([{"id": row} for row in range(ROWS)], "--vectors", "v=vectors.npy", "--shards", 1)
    whole, _ = bytes_from_disk(db, lambda: db.text("verify"))
    if whole < ROWS * DIMENSIONS * 4:
        pytest.skip("this file system keeps its files in memory")
    for mode in ("exact", "rescore"):
        request = json.dumps(
            {"vector": {"values": vectors[0].tolist(), "mode": mode}, "select": []}
        )
        read, response = bytes_from_disk(
            db, lambda request=request: db.json("search", "--request", "-", stdin=request)
        )
        assert response["stats"]["bytes_read"] <= read < whole / 4
