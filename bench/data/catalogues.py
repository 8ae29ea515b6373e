"""Tables whose rows have names: Debian's package index, the cities and the factbook."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.support import BenchError, cached, run

DATA = Path(__file__).resolve().parents[3] / "shared/data"
PACKAGE_FIELDS = {
    "name": "Package",
    "description": "Description",
    "section": "Section",
    "tags": "Tag",
    "maintainer": "Maintainer",
}


@dataclass(frozen=True)
class Catalogue:
    name: str
    file: Path
    title: str
    """The member that has a row's name. No engine is told it."""

    def rows(self) -> list[dict[str, Any]]:
        with self.file.open(encoding="utf-8", newline="") as lines:
            return list(
                csv.DictReader(lines) if self.file.suffix == ".csv" else map(json.loads, lines)
            )


def _write_packages(file: Path) -> None:
    stanzas = run("apt-cache", "dumpavail").replace("\n ", " ").strip().split("\n\n")
    if stanzas == [""]:
        raise BenchError("apt knows no packages; run `apt-get update`")
    with file.open("w") as out:
        for row, stanza in enumerate(stanzas):
            given = dict(re.findall(r"^([\w-]+): (.*)", stanza, re.MULTILINE))
            package = {ours: given[key] for ours, key in PACKAGE_FIELDS.items() if key in given}
            print(json.dumps({"id": row, **package}), file=out)


def packages() -> Catalogue:
    return Catalogue("packages", cached("data/packages.jsonl", _write_packages), "name")


def every() -> list[Catalogue]:
    return [
        packages(),
        Catalogue("cities", DATA / "cities/cities.csv", "name"),
        Catalogue("factbook", DATA / "factbook/factbook.jsonl", "title"),
    ]
