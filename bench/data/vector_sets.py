"""The sets of vectors, each with its queries."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from bench.data import embedding, judged_sets, passages, resnet, web_queries
from bench.data.debian import unpacked
from bench.support import Floats, cached

Metric = Literal["cosine", "l2"]

QUERY_COUNT = 300
"""For the sets that do not take the web queries, which are about as many."""
IMAGE_SIDE = 28
BLEND_BLOCK_ROWS = 16_384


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
    return pixels.reshape(-1, IMAGE_SIDE**2).astype(np.float32)


def _fashion_mnist() -> tuple[Floats, Floats]:
    with unpacked("dataset-fashion-mnist") as root:
        folder = root / "usr/share/datasets/fashion-mnist"
        tests = _read_images(folder / "t10k-images-idx3-ubyte.gz")
        return _read_images(folder / "train-images-idx3-ubyte.gz"), tests[:QUERY_COUNT]


def _resnet() -> tuple[Floats, Floats]:
    """Real vectors as wide as those of the largest text models."""
    pixels = load("fashion-mnist")
    images = np.concatenate([pixels.vectors, pixels.queries]).reshape(-1, IMAGE_SIDE, IMAGE_SIDE)
    features = resnet.features(images)
    return features[: len(pixels.vectors)], features[len(pixels.vectors) :]


def _random() -> tuple[Floats, Floats]:
    """The shape of MiniLM, with no structure for a scan to gain by."""
    normal = np.random.default_rng(1).standard_normal((QUERY_COUNT + 300_000, 384), np.float32)
    unit = embedding.normalised(normal)
    return unit[QUERY_COUNT:], unit[:QUERY_COUNT]


_RECIPES: dict[str, tuple[Metric, Callable[[], tuple[Floats, Floats]]]] = {
    "minilm": ("cosine", _minilm),
    "e5": ("cosine", _e5),
    "fashion-mnist": ("l2", _fashion_mnist),
    "resnet": ("cosine", _resnet),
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


def claims() -> Floats | None:
    """SciFact's claims through MiniLM: queries that lie far from the passages. None if absent."""
    if not judged_sets.SCIFACT.present:
        return None

    def write(draft: Path) -> None:
        np.save(draft, judged_sets.MINILM.load().embed(list(judged_sets.SCIFACT.queries.values())))

    queries: Floats = np.load(cached("data/minilm-claims.npy", write))
    return queries


def write_blends(vectors: Floats, rows: int, file: Path) -> None:
    """Each row lies halfway between one of the unit vectors, taken in turn, and a random other."""
    count, dimensions = vectors.shape
    random = np.random.default_rng(1)
    blends = np.lib.format.open_memmap(file, "w+", np.float32, (rows, dimensions))
    for start in range(0, rows, BLEND_BLOCK_ROWS):
        own = np.arange(start, min(start + BLEND_BLOCK_ROWS, rows)) % count
        others = (own + random.integers(1, count, len(own))) % count
        blends[start : start + len(own)] = embedding.normalised(vectors[own] + vectors[others])
    blends.flush()


def blended(data: VectorSet, rows: int) -> VectorSet:
    """Any number of rows from a set of unit vectors, with no near-duplicates. They stay on disk."""
    make = partial(write_blends, data.vectors, rows)
    file = cached(f"data/{data.name}/blended-{len(data.vectors)}-{rows}.npy", make)
    vectors = np.load(file, mmap_mode="r")
    return VectorSet(f"{data.name}, blended", data.metric, file, vectors, data.queries)


def skewed(data: VectorSet) -> VectorSet:
    """The same rows, sorted along their principal direction: no run of them is a fair sample."""

    def write(draft: Path) -> None:
        direction = np.linalg.eigh(np.cov(data.vectors[:20_000].T))[1][:, -1]
        np.save(draft, data.vectors[np.argsort(data.vectors @ direction)])

    file = cached(f"data/{data.name}/skewed-{len(data.vectors)}.npy", write)
    return VectorSet(f"{data.name}, skewed", data.metric, file, np.load(file), data.queries)
