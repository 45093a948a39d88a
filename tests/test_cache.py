import os
import random
import time

import numpy as np
import pytest
import rasterio

import popengine
from popengine import cache

DAMAGES = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:-1],
    "half zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    "one bit": lambda data: (
        data[: (at := random.Random(0).randrange(len(data)))] + bytes([data[at] ^ 1]) + data[at + 1 :]
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("POPENGINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def spoil(path, damage):
    """As another file, since the clock may not have ticked since this one was written."""
    (spoilt := path.with_name("spoilt")).write_bytes(damage(path.read_bytes()))
    spoilt.replace(path)


def unpack(target):
    (target / "inner").mkdir(parents=True)
    (target / "inner" / "census.csv").write_text("village,people\na,1\n")


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_item_is_made_again_and_an_intact_one_is_not(damage, tmp_path):
    entry = cache.entry("key", source=tmp_path)
    cache.cached_object(entry / "array", lambda: np.arange(1000))
    table = cache.cached_file(entry / "unpacked", unpack) / "inner" / "census.csv"
    assert cache.cached_object(entry / "array", pytest.fail).sum() == 499_500
    cache.cached_file(entry / "unpacked", pytest.fail)
    for path in (entry / "array", table, entry / "unpacked.checksums"):
        spoil(path, damage)
        assert cache.cached_object(entry / "array", lambda: np.arange(1000)).sum() == 499_500
        cache.cached_file(entry / "unpacked", unpack)
        assert table.read_text() == "village,people\na,1\n"


def test_a_run_from_a_damaged_cache_gives_the_same_grid(small_region, folder, tmp_path):
    def grid(name):
        with rasterio.open(popengine.run(small_region, tmp_path / name, validate=False).grid) as raster:
            return raster.read()

    first, damages = grid("first"), random.Random(0)
    for path in [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size]:
        spoil(path, damages.choice(list(DAMAGES.values())))
    assert np.array_equal(grid("second"), first)


def test_an_entry_goes_with_the_last_of_its_sources(tmp_path):
    sources = [tmp_path / "census", tmp_path / "its copy"]
    for source in sources:
        source.touch()
        shared = cache.entry("units", source=source)
    entries = [shared, cache.entry("weights", source=shared), cache.download_entry("https://example.org/a.tif")]
    for source, expected in zip(sources, ([True, True, True], [False, False, True]), strict=True):
        source.unlink()
        cache.prune()
        assert [entry.exists() for entry in entries] == expected


def test_one_limit_covers_every_kind_of_entry_but_spares_those_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25_000)
    entries = [cache.entry(number, source=tmp_path) for number in range(3)] + [cache.download_entry("a")]
    for entry in entries:
        cache.cached_file(entry / "file", lambda path: path.write_bytes(bytes(10_000)))
    cache.prune()
    assert all(entry.exists() for entry in entries)
    for days, entry in enumerate(entries, 1):
        os.utime(entry, (time.time() - days * 86_400,) * 2)
    cache.prune()
    assert [entry.exists() for entry in entries] == [True, True, False, False]


def test_the_first_releases_entries_go_and_other_files_stay(folder):
    old, foreign = folder / "unpacked" / ("ab" * 12), folder / "layers" / "my roads"
    for path in (old, foreign):
        unpack(path)
    cache.prune()
    assert (old.parent.exists(), foreign.exists()) == (False, True)


def test_work_in_progress_is_never_shared_and_stays_only_after_a_failure(tmp_path):
    with pytest.raises(KeyboardInterrupt), cache.work_in_progress("run", source=tmp_path) as first:
        cache.cached_object(first / "tile", lambda: 1)
        with cache.work_in_progress("run", source=tmp_path) as second:
            assert cache.cached_object(second / "tile", lambda: 2) == 2
        raise KeyboardInterrupt
    assert not second.exists()
    with cache.work_in_progress("run", source=tmp_path) as resumed:
        assert cache.cached_object(resumed / "tile", lambda: 3) == 1
