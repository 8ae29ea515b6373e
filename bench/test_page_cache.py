"""A memory cgroup is made in the right place, or not at all."""

from pathlib import Path

import pytest

from bench import page_cache


@pytest.mark.parametrize(
    ("own_groups", "folder", "file"),
    [
        ("5:devices:/\n4:memory:/jobs/7\n0::/\n", "/c/memory/jobs/7", "memory.limit_in_bytes"),
        ("0::/user.slice/app.slice/shell.scope\n", "/c/user.slice/app.slice", "memory.max"),
        ("0::/\n", "/c", "memory.max"),
    ],
)
def test_the_place_follows_the_version(own_groups: str, folder: str, file: str) -> None:
    assert page_cache.place_for_group(own_groups, Path("/c")) == (Path(folder), file)


def test_a_folder_that_limits_nothing_is_refused_and_removed(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(page_cache, "place_for_group", lambda _: (tmp_path, "memory.max"))
    with pytest.raises(page_cache.NoGroupError, match=r"memory\.max"), page_cache.limited(1 << 20):
        pass
    assert not list(tmp_path.iterdir())
