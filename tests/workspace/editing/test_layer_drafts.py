import pytest

from popengine.errors import PopEngineError
from popengine.workspace.editing import LayerEditor, review_of


@pytest.fixture
def editors(workspace, slug, stream):
    """Two planners, of whom the first has added a layer and the second has opened it."""
    ours, theirs = (LayerEditor(workspace, slug, workspace.folder / name) for name in ("ours", "theirs"))
    ours.start("layers", [stream("shops.csv", "lon,lat\n10.005,5.005\n10.015,5.002\n")])
    ours.finish(ours.draft().path, review_of(workspace.regions()[slug]))
    theirs.correct("layers", "shops", workspace.regions()[slug].layers["shops"])
    return ours, theirs


def test_a_form_left_open_does_not_bring_back_a_removed_layer(workspace, slug, editors):
    (ours, theirs), region = editors, workspace.regions()[slug]
    ours.remove("layers", "shops", region.layers["shops"])

    with pytest.raises(PopEngineError, match="nothing was saved"):
        theirs.finish(region.layers["shops"].path, review_of(region))
    assert not workspace.regions()[slug].layers
    assert not list(workspace.folder.rglob("shops.csv"))


def test_a_form_left_open_changes_only_its_own_keys(workspace, slug, editors):
    (ours, theirs), region = editors, workspace.regions()[slug]
    ours.correct("layers", "shops", layer := region.layers["shops"])
    for editor, keys in ((ours, {"year": 2019}), (theirs, {"credit": "A survey"})):
        editor.choose(layer.path, **keys)
    for editor in editors:
        editor.finish(layer.path, review_of(region))

    assert workspace.regions()[slug].layers == {"shops": layer.model_copy(update={"year": 2019, "credit": "A survey"})}
