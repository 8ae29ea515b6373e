"""A corpus of real English: the paragraphs of the dictionaries and manuals that Debian ships."""

import gzip
import json
import random
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from selectolax.lexbor import LexborHTMLParser

from bench.data.debian import current_version_of, unpacked
from bench.support import BenchError, cached, log

MIN_WORDS = 5
SEED = 1

Reader = Callable[[Path], Iterator[str]]


def path() -> Path:
    """The corpus as JSON Lines of `{"text", "source"}`, shuffled, so any prefix is a fair sample.

    The source is the package that has the passage; of several, the first that is read.
    """
    return cached("data/sourced-passages.jsonl", _write)


def first(count: int | None, key: Literal["text", "source"] = "text") -> list[str]:
    """The texts, or the sources, of the first `count` passages; with None, of all."""
    with path().open(encoding="utf-8") as lines:
        found = [json.loads(line)[key] for line in islice(lines, count)]
    if count and len(found) < count:
        raise BenchError(f"{path()} has {len(found):,} passages, and {count:,} are needed")
    return found


def _files(root: Path, pattern: str) -> list[Path]:
    return sorted(file for file in root.rglob(pattern) if file.is_file() and not file.is_symlink())


def _read_dictd(root: Path) -> Iterator[str]:
    for file in _files(root, "*.dict.dz"):
        # GCIDE has a few stray bytes that are not UTF-8.
        text = gzip.decompress(file.read_bytes()).decode(errors="ignore")
        for paragraph in re.split(r"\n\s*\n", text):
            # Brackets hold sources and accents, backslashes pronunciations, and braces links.
            yield re.sub(r"\[[^\]]*\]|\\[^\\]*\\|[{}]", "", paragraph)


def _read_wordnet(root: Path) -> Iterator[str]:
    for file in _files(root, "data.*"):
        for line in file.read_text(encoding="utf-8").splitlines():
            yield line.partition(" | ")[2]


def _read_pod(root: Path) -> Iterator[str]:
    for file in _files(root, "*.pod"):
        for paragraph in re.split(r"\n\s*\n", file.read_text(encoding="utf-8", errors="ignore")):
            # The others are commands and code.
            if not paragraph.startswith(("=", " ", "\t")):
                yield re.sub(r"X<[^<>]*>|[A-Z]<+([^<>]*)>+", r"\1", paragraph)


def _read_html(root: Path) -> Iterator[str]:
    for file in _files(root, "*.html"):
        # Javadoc puts a description's first paragraph, and each parameter's, in no <p>.
        for node in LexborHTMLParser(file.read_bytes()).css("p, :is(dd, .block):not(:has(p))"):
            yield node.text()


def _sources() -> dict[str, Reader]:
    return {
        "dict-gcide": _read_dictd,
        "dict-foldoc": _read_dictd,
        "wordnet-base": _read_wordnet,
        "perl-doc": _read_pod,
        "libreoffice-help-en-us": _read_html,
        current_version_of("linux-doc"): _read_html,
        current_version_of("python3-doc"): _read_html,
        current_version_of("default-jdk-doc"): _read_html,
        current_version_of("postgresql-doc"): _read_html,
    }


def _write(file: Path) -> None:
    sources: dict[str, str] = {}
    for package, read in _sources().items():
        with unpacked(package) as root:
            paragraphs = map(str.split, read(root))
            found = {" ".join(words) for words in paragraphs if len(words) >= MIN_WORDS}
        if not found:
            raise BenchError(f"found no paragraphs in {package}")
        log(f"  {package}: {len(found):,} passages")
        sources = dict.fromkeys(found, package) | sources
    texts = sorted(sources)
    random.Random(SEED).shuffle(texts)
    with file.open("w", encoding="utf-8") as out:
        for text in texts:
            print(json.dumps({"text": text, "source": sources[text]}, ensure_ascii=False), file=out)
