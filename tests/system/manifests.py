"""Reads a store's collections as docs/format.md describes them, with none of tutti's code."""

import json

FIRST_SECTION = 64


def _apply(collections, delta):
    for change in delta:
        if isinstance(change, str):
            del collections[change]
            continue
        old = collections.get(change["name"], {})
        for number, shard in enumerate(change.get("shards", [])):
            if shard is None:
                change["shards"][number] = old["shards"][number]
                continue
            shard["segments"] = [
                old["shards"][number]["segments"][segment] if isinstance(segment, int) else segment
                for segment in shard["segments"]
            ]
        collections[change["name"]] = old | change


def newest_collections(store):
    manifest = json.loads(max((store / "_versions").iterdir()).read_text())
    collections = {}
    for checkpoint in manifest["checkpoints"]:
        text = (store / checkpoint["name"]).read_bytes()[FIRST_SECTION:].decode(errors="replace")
        _apply(collections, json.JSONDecoder().raw_decode(text)[0])
    _apply(collections, manifest["collections"])
    return collections
