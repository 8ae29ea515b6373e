"""The sets of vectors, each with its queries."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from bench.data import embedding, passages, web_queries
from bench.data.debian import unpacked
from bench.support import Floats, cached

Metric = Literal["cosine", "l2"]

QUERY_COUNT = 300
"""For the sets that do not take the web queries, which are about as many."""


@dataclass(frozen=True)
class VectorSet:
    """Rows to search, and queries. Under `cosine` both are of length 1."""

    name: str
    metric: Metric
    vectors_file: Path
    vectors: Floats
    queries: Floats


def _minilm() -> tuple[Floats, Floats]:
    queries = web_queries.of_kind("union")
    model = embedding.minilm()
    return model.embed(passages.first(300_000)), model.embed(queries)


def _e5() -> tuple[Floats, Floats]:
    """The hard case for bounds: all of this model's vectors lie near their mean."""
    queries = [f"query: {text}" for text in web_queries.of_kind("union")]
    model = embedding.e5()
    texts = [f"passage: {text}" for text in passages.first(30_000)]
    return model.embed(texts), model.embed(queries)


def _read_images(file: Path) -> Floats:
    pixels = np.frombuffer(gzip.decompress(file.read_bytes()), dtype=np.uint8, offset=16)
    return pixels.reshape(-1, 28 * 28).astype(np.float32)


def _fashion_mnist() -> tuple[Floats, Floats]:
    with unpacked("dataset-fashion-mnist") as root:
        folder = root / "usr/share/datasets/fashion-mnist"
        tests = _read_images(folder / "t10k-images-idx3-ubyte.gz")
        return _read_images(folder / "train-images-idx3-ubyte.gz"), tests[:QUERY_COUNT]


def _random() -> tuple[Floats, Floats]:
    """The shape of MiniLM, with no structure for a scan to gain by."""
    normal = np.random.default_rng(1).standard_normal((QUERY_COUNT + 300_000, 384), np.float32)
    unit = embedding.normalised(normal)
    return unit[QUERY_COUNT:], unit[:QUERY_COUNT]


_RECIPES: dict[str, tuple[Metric, Callable[[], tuple[Floats, Floats]]]] = {
    "minilm": ("cosine", _minilm),
    "e5": ("cosine", _e5),
    "fashion-mnist": ("l2", _fashion_mnist),
    "random": ("cosine", _random),
}

NAMES = tuple(_RECIPES)


def load(name: str, rows: int | None = None) -> VectorSet:
    """The set of that name, made now if the cache lacks it, and cut or repeated to `rows`."""
    metric, recipe = _RECIPES[name]

    def write(folder: Path) -> None:
        vectors, queries = recipe()
        folder.mkdir()
        np.save(folder / "vectors.npy", vectors)
        np.save(folder / "queries.npy", queries)

    folder = cached(f"data/{name}", write)
    file = whole = folder / "vectors.npy"

    def resize(draft: Path) -> None:
        np.save(draft, np.load(whole, mmap_mode="r").take(range(rows or 0), axis=0, mode="wrap"))

    if rows:
        file = cached(f"data/{name}/first-{rows}.npy", resize)
    return VectorSet(name, metric, file, np.load(file), np.load(folder / "queries.npy"))


def skewed(data: VectorSet) -> VectorSet:
    """The same rows, sorted along their principal direction: no run of them is a fair sample."""

    def write(draft: Path) -> None:
        direction = np.linalg.eigh(np.cov(data.vectors[:20_000].T))[1][:, -1]
        np.save(draft, data.vectors[np.argsort(data.vectors @ direction)])

    file = cached(f"data/{data.name}/skewed-{len(data.vectors)}.npy", write)
    return VectorSet(f"{data.name}, skewed", data.metric, file, np.load(file), data.queries)
