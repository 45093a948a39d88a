import pytest

from popengine import PopEngineError, read_region

LEVEL = 'name = "玉溪"\n[[census]]\n'


@pytest.fixture
def typed(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "region.toml").write_text(text, encoding=encoding, newline="\r\n")
        return read_region(tmp_path)

    return read


def test_a_file_typed_on_windows(typed, tmp_path):
    region = typed(LEVEL + "boundaries = 'data\\towns.zip'\ncrs = 4490\n[model.area]\nunits = [5304]", "utf-8-sig")
    assert region.census[0].boundaries == tmp_path / "data" / "towns.zip"
    assert (region.census[0].crs, region.model.area.units) == ("4490", ("5304",))


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (LEVEL + r'boundaries = "data\towns.zip"', "utf-8", "boundaries: .* with /"),
        (LEVEL + r'boundaries = "data\villages.zip"', "utf-8", "line 3.* with /"),
        (LEVEL + r'boundaries = "C:\Users\a.zip"', "utf-8", "line 3.* with /"),
        (LEVEL + 'boundaries = "a.zip"', "gbk", "saved as UTF-8"),
        (LEVEL + 'boundarys = "a.zip"', "utf-8", "boundarys"),
        ("format = 2", "utf-8", "newer PopEngine"),
        (LEVEL + 'boundaries = "a.zip"\n[model]\nlayers = ["raods"]', "utf-8", "no layer called raods"),
    ],
)
def test_a_mistake_is_named(text, encoding, message, typed):
    with pytest.raises(PopEngineError, match=message):
        typed(text, encoding).used_layers()
