"""Real titles: the names of GeoNames' cities, with their populations, and WordNet's lemmas."""

import csv
import json
from pathlib import Path

from bench.data.debian import unpacked
from bench.support import BenchError, cached

CITIES = Path(__file__).resolve().parents[3] / "shared" / "data" / "cities" / "cities.csv"


def load() -> dict[str, int]:
    """Each title once, with its greatest popularity."""
    titles: dict[str, int] = json.loads(cached("data/titles.json", _write).read_text())
    return titles


def _write(file: Path) -> None:
    if not CITIES.is_file():
        raise BenchError(f"the titles need {CITIES}")
    titles: dict[str, int] = {}
    with CITIES.open(encoding="utf-8", newline="") as lines:
        for city in csv.DictReader(lines):
            for name in city["name"], *city["alternate_names"].split(","):
                titles[name.strip()] = max(titles.get(name.strip(), 0), int(city["population"]))
    with unpacked("wordnet-base") as root:
        for index in sorted(root.rglob("index.*")):
            for line in index.read_text().splitlines():
                titles.setdefault(line.split(" ")[0].replace("_", " "), 0)
    titles.pop("", None)
    file.write_text(json.dumps(titles))
