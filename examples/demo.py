"""Indexes WordNet's definitions and Fashion-MNIST's images, and shows tutti's promise on them.

Usage: demo.py TUTTI FOLDER. Needs Debian's wordnet-base and dataset-fashion-mnist.
"""

import gzip
import json
import shlex
import shutil
import subprocess
import sys
import time
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

WORDNET = Path("/usr/share/wordnet")
FASHION = Path("/usr/share/datasets/fashion-mnist")
GARMENTS = "t-shirt trouser pullover dress coat sandal shirt sneaker bag boot".split()  # noqa: SIM905
SIDE = 28
PIXELS = SIDE * SIDE
SHARDS = 4

QUESTIONS = [
    "instrument that measures atmospheric pressure",
    "african antelope with spiral horns",
    "fear of being in open public places",
    "flightless bird of new zealand",
    "the study of the origin of words",
    "to move quickly and quietly in the dark",
]

Json = dict[str, Any]


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def definitions() -> Iterator[Json]:
    for part in ("noun", "verb", "adj", "adv"):
        for line in (WORDNET / f"data.{part}").read_text().splitlines():
            if line.startswith(" "):  # the licence
                continue
            head, _, gloss = line.partition(" | ")
            offset, topic, _, count, *rest = head.split()
            words = [word.partition("(")[0] for word in rest[: 2 * int(count, 16) : 2]]
            yield {
                "id": f"{part}-{offset}",
                "words": ", ".join(words).replace("_", " "),
                "definition": gloss.strip(),
                "part": part,
                "topic": int(topic),
            }


def read_idx(name: str, header_bytes: int) -> bytes:
    return gzip.decompress((FASHION / name).read_bytes())[header_bytes:]


def write_lines(path: Path, rows: Iterable[Json]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_npy(path: Path, pixels: bytes) -> None:
    shape = (len(pixels) // PIXELS, PIXELS)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode())
        array("f", iter(pixels)).tofile(file)


def draw(images: bytes, rows: list[int]) -> None:
    """Prints images side by side, at half their size."""
    for y in range(0, SIDE, 4):
        pictures = []
        for row in rows:
            line = images[row * PIXELS + (y + 1) * SIDE :][:SIDE:2]
            pictures.append("".join(" ░▒▓█"[(pixel + 40) // 60] for pixel in line))
        print("  " + "  ".join(pictures))


class Demo:
    def __init__(self, tutti: str, folder: Path) -> None:
        self.tutti = tutti
        self.folder = folder
        self.sharded = str(folder / "db")
        self.plain = str(folder / "one-shard")

    def command(self, *arguments: str) -> str:
        return shlex.join([self.tutti, *arguments])

    def show(self, *arguments: str) -> None:
        print(f"\n$ {self.command(*arguments)}", flush=True)
        subprocess.run([self.tutti, *arguments], check=True)

    def quietly(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run([self.tutti, *arguments], input=stdin, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def ingest(self, collection: str, *arguments: str) -> None:
        """Into four shards, and again into one for the comparison."""
        arguments = (*arguments, "--collection", collection)
        started = time.monotonic()
        self.show("ingest", self.sharded, *arguments, "--shards", str(SHARDS))
        print(f"({time.monotonic() - started:.1f} s)")
        self.quietly("ingest", self.plain, *arguments)

    def answers(self, database: str, collection: str, requests: list[Json]) -> list[Json]:
        """Asks everything twice and keeps the second answers, for which the files are warm."""
        lines = "".join(json.dumps(request | {"select": []}) + "\n" for request in requests)
        output = self.quietly(
            "search", database, "--collection", collection, "--requests", "-", stdin=2 * lines
        )
        return [json.loads(line) for line in output.splitlines()[len(requests) :]]

    def compare(self, collection: str, requests: list[Json]) -> None:
        ways = {
            "1 shard, no skipping": (self.plain, {"prune": False}),
            f"{SHARDS} shards, each on its own": (self.sharded, {"share_cutoff": False}),
            f"{SHARDS} shards, one cutoff": (self.sharded, {}),
        }
        print(f"\n{collection}, mean of {len(requests)} queries")
        print(f"  {'':28}{'rows scored':>12}{'candidates':>12}{'MB read':>9}{'ms':>8}  hits")
        truth = None
        for name, (database, switches) in ways.items():
            answers = self.answers(database, collection, [each | switches for each in requests])
            hits = [answer["hits"] for answer in answers]
            if truth and hits != truth:
                sys.exit(f"{name}: the hits differ. That is a bug in tutti.")
            scored, candidates, read, took = (
                sum(answer["stats"][key] for answer in answers) / len(answers)
                for key in ("scored", "candidates", "bytes_read", "took_ms")
            )
            verdict = "the same, to the bit" if truth else "the reference"
            print(
                f"  {name:28}{scored:12,.0f}{candidates:12,.0f}{read / 1e6:9.2f}{took:8.2f}"
                f"  {verdict}"
            )
            truth = hits

    def words(self) -> None:
        heading("Keywords: WordNet's definitions")
        rows = self.folder / "wordnet.jsonl"
        write_lines(rows, definitions())
        self.ingest("default", str(rows))
        for question in QUESTIONS[:2]:
            self.show("search", self.sharded, question, "-k", "3")

    def images(self) -> None:
        heading("Vectors: Fashion-MNIST's images, as 784 numbers each")
        images = read_idx("train-images-idx3-ubyte.gz", 16)
        labels = read_idx("train-labels-idx1-ubyte.gz", 8)
        rows, pixels, schema = (
            self.folder / name for name in ("fashion.jsonl", "pixels.npy", "schema.json")
        )
        write_lines(rows, ({"id": i, "garment": GARMENTS[each]} for i, each in enumerate(labels)))
        write_npy(pixels, images)
        field = {"type": "vector", "dimensions": PIXELS, "metric": "l2"}
        write_lines(schema, [{"fields": {"pixels": field}}])
        self.ingest("fashion", str(rows), "--vectors", f"pixels={pixels}", "--schema", str(schema))
        pixels.unlink()
        self.show("search", self.sharded, "--collection", "fashion", "--like", "0", "-k", "5")
        [answer] = self.answers(self.sharded, "fashion", [{"vector": {"like": "0"}, "k": 5}])
        draw(images, [int(hit["id"]) for hit in answer["hits"]])

    def promise(self) -> None:
        heading("The promise: shards and skipping change the work, and never the answer")
        self.compare("default", [{"text": question} for question in QUESTIONS])
        self.compare("fashion", [{"vector": {"like": str(row)}} for row in range(10)])
        shutil.rmtree(self.plain)

    def next_steps(self) -> None:
        heading("Try next")
        for arguments in (
            ("search", self.sharded, "edible mushroom with a yellow cap"),
            ("search", self.sharded, "--collection", "fashion", "--like", "42", "--json"),
            ("analyze", self.sharded, "Running, ran, RUNS"),
            ("status", self.sharded),
            ("ingest", str(self.folder / "mine"), "YOUR-FILE.csv"),
        ):
            print(f"  {self.command(*arguments)}")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    demo = Demo(sys.argv[1], Path(sys.argv[2]))
    demo.folder.mkdir(parents=True, exist_ok=True)
    for database in (demo.sharded, demo.plain):
        shutil.rmtree(database, ignore_errors=True)
    demo.words()
    demo.images()
    demo.promise()
    demo.next_steps()


if __name__ == "__main__":
    main()
