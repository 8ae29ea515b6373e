"""FAISS and turbovec. Indexes are built on all cores and cached; searches use one thread."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import turbovec

from bench.data.vector_sets import VectorSet
from bench.isolated import Opener
from bench.support import Floats, Mask, Rows, cached

CALIBRATION_ROWS = 1024
"""The size of sample that turbovec recommends."""

QUANTIZER_ROWS = 4096
"""FAISS trains a quantiser of 16 centroids on this many rows, however many it is given."""

BATCH = 32
"""How many queries a peer is given at once, where there are several."""

VERSIONS = f"FAISS {faiss.__version__}, turbovec {turbovec.__version__}"

FULL_SCAN, DEFAULT = "turbovec, 4 bits, full scan", "turbovec, 4 bits, default"
SIGN_BIT_FLAGS = ({"avx512vbmi", "avx512_vnni"}, {"asimddp"})
"""turbovec's default scans sign bits for a shortlist on a CPU that has either set of flags."""


class Kind(Enum):
    EXACT = "the exact peers"
    SCAN = "the 4-bit scans"
    SHORTLIST = "the scans that read less than 4 bits"


@dataclass(frozen=True)
class Peer:
    """An engine with its index built. It takes one query, or a matrix of them."""

    name: str
    kind: Kind
    open_index: Opener[Floats]


def sign_bits_notice() -> str:
    """Says what turbovec's default is on this CPU, since the ratios to it depend on that."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if any(needed <= flags for needed in SIGN_BIT_FLAGS):
        return "On this CPU turbovec's default scans sign bits first, from 32,768 rows on."
    return (
        "**This CPU does not let turbovec use its sign bits**, which need AVX-512 VBMI and VNNI, "
        "or Arm's dot products. Its default is therefore its full scan."
    )


def _sample(vectors: Floats, rows: int) -> Floats:
    return np.random.default_rng(1).choice(vectors, min(rows, len(vectors)), replace=False)


def _in_batches(search: Callable[[Floats, int], Rows], queries: Floats, k: int) -> Rows:
    if queries.ndim == 1:
        return search(queries[np.newaxis], k).ravel()
    batches = np.split(queries, range(BATCH, len(queries), BATCH))
    return np.vstack([search(batch, k) for batch in batches])


def _build_faiss(vectors: Floats, recipe: str, metric: int, file: Path) -> None:
    index = faiss.index_factory(vectors.shape[1], recipe, metric)
    index.train(_sample(vectors, QUANTIZER_ROWS) if recipe.startswith("PQ") else vectors)
    index.add(vectors)
    faiss.write_index(index, str(file))


def _open_faiss(file: Path) -> Callable[[Floats, int], Rows]:
    faiss.omp_set_num_threads(1)
    index = faiss.read_index(str(file))
    return partial(_in_batches, lambda batch, k: index.search(batch, k)[1])


def _build_turbovec(vectors: Floats, file: Path) -> None:
    index = turbovec.TurboQuantIndex(vectors.shape[1], 4)
    index.calibrate(_sample(vectors, CALIBRATION_ROWS))
    index.add(vectors)
    index.write(str(file))


def _open_turbovec(
    file: Path, mask: Mask | None = None, **settings: str
) -> Callable[[Floats, int], Rows]:
    os.environ.update(RAYON_NUM_THREADS="1", **settings)
    index = turbovec.TurboQuantIndex.load(str(file))
    index.prepare()
    return partial(_in_batches, lambda batch, k: index.search(batch, k, mask=mask)[1])


def index_folder(data: VectorSet, versions: str) -> str:
    """Its digest keeps an index from outliving its vectors or the library that wrote it."""
    digest = hashlib.sha256(data.vectors.data)
    digest.update(versions.encode())
    return f"indexes/{data.name}-{digest.hexdigest()[:12]}"


def _turbovec_file(data: VectorSet, folder: str) -> Path:
    return cached(f"{folder}/4-bits.turbovec", partial(_build_turbovec, data.vectors))


def build(data: VectorSet) -> Iterator[Peer]:
    """The peers that can search this set."""
    folder = index_folder(data, VERSIONS)

    def faiss_peer(name: str, recipe: str, metric: int, kind: Kind) -> Peer:
        make = partial(_build_faiss, data.vectors, recipe, metric)
        file = cached(f"{folder}/{recipe}-{metric}.faiss", make)
        return Peer(f"FAISS {name}", kind, partial(_open_faiss, file))

    # On unit vectors, inner product and l2 both rank as cosine does.
    metric = faiss.METRIC_INNER_PRODUCT if data.metric == "cosine" else faiss.METRIC_L2
    dimensions = data.vectors.shape[1]
    yield faiss_peer("Flat", "Flat", metric, Kind.EXACT)
    for levels in (8, 16):
        recipe = f"PCA{dimensions},FlatL2Panorama{levels}"
        yield faiss_peer(f"Panorama, {levels} levels", recipe, faiss.METRIC_L2, Kind.EXACT)
    yield faiss_peer("FastScan, 4 bits", f"PQ{dimensions}x4fs", metric, Kind.SCAN)

    # turbovec ranks by inner product alone.
    if data.metric == "cosine":
        file = _turbovec_file(data, folder)
        yield Peer(FULL_SCAN, Kind.SCAN, partial(_open_turbovec, file, TURBOVEC_4BIT_PLANES="0"))
        yield Peer(DEFAULT, Kind.SHORTLIST, partial(_open_turbovec, file))


def filtered(data: VectorSet, mask: Mask) -> Peer:
    """turbovec's default, which is handed the rows that pass and so evaluates no filter."""
    file = _turbovec_file(data, index_folder(data, VERSIONS))
    return Peer(DEFAULT, Kind.SHORTLIST, partial(_open_turbovec, file, mask))
