"""The report's templates, and Typst, which turns them into PDF and PNG."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from popengine.errors import PopEngineError
from popengine.messages import _

TEMPLATES = Path(__file__).parent / "templates"
LATIN_FONTS = ("Segoe UI", "Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans")
CHINESE_FONTS = (
    "Microsoft YaHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "SimSun",
)
FONTS = LATIN_FONTS + CHINESE_FONTS
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
"""They come with text pasted into spreadsheets, and XML forbids them."""

_templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **values: object) -> str:
    fonts = ", ".join(f"'{font}'" for font in FONTS) + ", sans-serif"
    return CONTROL_CHARACTERS.sub("", _templates.get_template(template).render(fonts=fonts, **values))


def png_of(svg: str) -> bytes:
    return typeset("picture.typ", {"svg": svg}, format="png", ppi=192)


def typeset(template: str, values: dict[str, Any], **options: Any) -> bytes:
    """Values reach Typst as data, so that nothing in them is taken for markup."""
    import typst

    data = json.dumps(values | {"fonts": FONTS}, ensure_ascii=False)
    if re.search("[\u4e00-\u9fff]", data) and not set(CHINESE_FONTS) & set(_fonts().families()):
        raise PopEngineError(_("This computer has no font for Chinese. Install Noto Sans CJK, then restart PopEngine."))
    return typst.compile(TEMPLATES / template, font_paths=_fonts(), sys_inputs={"data": data}, **options)


@cache
def _fonts() -> Any:
    import typst

    return typst.Fonts()
