"""The catalogues hold exactly the messages of the code. `make messages` brings them up to date."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.pofile import read_po

from popengine.messages import CATALOGUES, LANGUAGES, _, language

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def marked():
    """The first argument of every call of `_` or `N_`, with its place."""
    return [
        (node.args[0], f"{path.relative_to(ROOT)}:{node.lineno}")
        for package in ("popengine", "dashboard")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("_", "N_")
    ]


@pytest.fixture(scope="module", params=sorted(LANGUAGES.keys() - {"en"}))
def translations(request):
    with (CATALOGUES / f"{request.param}.po").open("rb") as file:
        return {entry.id: entry.string for entry in read_po(file, abort_invalid=True) if entry.id}


def literal_parts(text):
    """What a translation must keep: placeholders with their formats, `code` and --options."""
    placeholders = {tuple(field) for _text, *field in Formatter().parse(text) if field[0] is not None}
    return placeholders | set(re.findall(r"`.+?`|--[a-z-]+", text))


def test_no_message_is_filled_in_before_it_is_looked_up(marked):
    def is_built(node):
        joins_a_literal = isinstance(node, ast.BinOp) and ast.Constant in (type(node.left), type(node.right))
        return isinstance(node, ast.JoinedStr) or joins_a_literal or ".format(" in ast.unparse(node)

    assert [place for node, place in marked if is_built(node)] == []


def test_every_message_is_translated(marked, translations):
    literals = {node.value: place for node, place in marked if isinstance(node, ast.Constant)}
    assert {text: place for text, place in literals.items() if not translations.get(text, "").strip()} == {}


def test_every_translation_is_used(marked, translations):
    assert translations.keys() - {node.value for node, _place in marked if isinstance(node, ast.Constant)} == set()


def test_translations_keep_placeholders_code_and_options(translations):
    assert [text for text, other in translations.items() if literal_parts(text) != literal_parts(other)] == []


def test_a_message_is_translated_and_users_text_in_it_is_not():
    chosen = language.set("zh")
    try:
        assert _("Layer: {name}", name="Roads {0}") == "图层：Roads {0}"
    finally:
        language.reset(chosen)
