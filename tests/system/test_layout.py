"""The rules of the source tree that no compiler checks. These tests need no build."""

import re
import subprocess
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import PurePath

from conftest import ROOT

LISTED = subprocess.check_output(
    ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
)
FILES = [name for name in LISTED.splitlines() if (ROOT / name).is_file()]
FOLDERS = {str(folder) for name in FILES for folder in PurePath(name).parents[:-1]}
PRODUCT = [name for name in FILES if re.fullmatch(r"(actors|clients|core|proto)/.*\.[ch]", name)]

TYPE_DEFINITIONS = [
    r"^} (\w+_t);",  # the end of a struct, a union or an enum
    r"^typedef .*\b(\w+_t);",
    r"^typedef [^(\n]*\b(\w+_fn)\(",
]
RECORD_DEFINITION = r"^#define FIELDS_(\w+)\("


def find(pattern, name):
    return re.findall(pattern, (ROOT / name).read_text(), re.M)


def test_no_type_name_means_two_things():
    places = defaultdict(set)
    for name in PRODUCT:
        types = [it for pattern in TYPE_DEFINITIONS for it in find(pattern, name)]
        for defined in types + [f"{record}_t" for record in find(RECORD_DEFINITION, name)]:
            places[defined].add(name)
    assert {"failure_t", "manifest_t", "status_t"} <= places.keys()
    twice = [f"{it} is in {sorted(names)}" for it, names in places.items() if len(names) > 1]
    assert not twice, "\n".join(twice)


def test_messages_are_out_of_reach_of_the_kernels():
    """Every actor includes proto/message.h, so a change to a kernel would rebuild them all."""
    chains = {"proto/message.h": "proto/message.h"}
    unread = list(chains)
    for header in unread:
        for included in find(r'^#include "(.*?)"', header):
            if included not in chains:
                chains[included] = f"{chains[header]} > {included}"
                unread.append(included)
    assert "core/base/record.h" in chains
    reached = [chains[header] for header in chains if header.startswith("core/kernels/")]
    assert not reached, "\n".join(reached)


def prose_of(name):
    """All of a page of the manual, or the comments of a source file."""
    if name.endswith(".md"):
        return [] if name == "CHANGELOG.md" else find(r".+", name)
    if name.endswith((".c", ".h", ".js")):
        return find(r"/\*[\s\S]*?\*/|(?:^| )// .*", name)
    if name.endswith((".py", ".sh", ".cmake", ".txt", ".yml")) or name in ("dev", ".ci/run"):
        return find(r'"""[\s\S]*?"""|(?:^| )# .*', name)
    return []


def test_every_path_that_a_page_or_a_comment_names_exists():
    """A path starts at the root. That of a C file may also start lower, as in base/heap.h."""
    tops = "|".join(re.escape(folder) for folder in FOLDERS if "/" not in folder)
    path = rf"(?<![\w/.$}}-])((?:{tops})/[\w/.*-]*[\w*]|[\w/]+/\w+\.[ch]\b)"
    named = [(name, it) for name in FILES for it in re.findall(path, "\n".join(prose_of(name)))]
    known = {*FILES, *FOLDERS}

    def exists(named_path):
        return named_path in known or any(fnmatch(f"/{it}", f"*/{named_path}") for it in known)

    assert ("tests/system/test_layout.py", "base/heap.h") in named
    missing = [f"{name} names {it}" for name, it in named if not exists(it)]
    assert not missing, "\n".join(missing)


def test_a_folder_may_include_only_from_those_that_it_uses(tmp_path):
    project = f"""
        cmake_minimum_required(VERSION 3.22)
        project(layers C)
        include({ROOT}/cmake/Folders.cmake)
        tutti_folder(low)
        tutti_folder(low/aside)
        tutti_folder(middle low)
        tutti_folder(top middle)"""
    (tmp_path / "CMakeLists.txt").write_text(project)
    includes = {
        "low/a.c": ["low/a.h", "top/a.h"],
        "low/aside/a.c": [],
        "middle/a.c": ["low/a.h"],
        "middle/a.h": ["low/aside/a.h"],
        "top/a.c": ["low/a.h", "middle/a.h", "top/a.h"],
    }
    for name, headers in includes.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    configure = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja"]
    done = subprocess.run(configure, capture_output=True, text=True)
    refused = re.findall(r"(\S+) includes from (\S+),", done.stderr)
    assert refused == [("low/a.c", "top"), ("middle/a.h", "low/aside")], done.stderr
    assert done.returncode != 0
