from pathlib import Path

from popengine.runs.input_paths import located_input, masked_folder, masked_input


def test_each_of_many_folders_with_the_same_files_is_told_apart(tmp_path):
    run, names = tmp_path / "runs" / "one", ["jakarta", "las_palmas", "玉溪 市", "#abcdef", *map(str, range(100))]
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "roads.gpkg").touch()
    for path in (tmp_path / name / "roads.gpkg" for name in names):
        assert located_input(Path(masked_input(path, run)), run, Path(masked_folder(run))) == path
