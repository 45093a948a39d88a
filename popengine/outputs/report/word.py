"""The report as an editable Word document, with real headings and tables."""

import io
from pathlib import Path
from typing import Any

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from popengine.outputs.report.typesetting import CHINESE_FONTS, CONTROL_CHARACTERS, png_of

TEXT_WIDTH = Mm(170)


def write_word(report: dict[str, Any], path: Path) -> None:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(20), Mm(20)
    body = document.styles["Normal"]
    body.font.name, body.font.size = "Calibri", Pt(10.5)
    body.element.rPr.rFonts.set(qn("w:eastAsia"), CHINESE_FONTS[0])
    # Headings take the theme's font for this language, and python-docx's template says Japanese.
    document.settings.element.find(qn("w:themeFontLang")).set(qn("w:eastAsia"), "zh-CN")
    document.styles["Caption"].font.bold, document.styles["Caption"].font.color.rgb = False, RGBColor(0x5B, 0x6B, 0x78)
    properties = document.core_properties
    properties.title, properties.author, properties.comments = report["kind"], "PopEngine", ""

    # Most plain paragraphs introduce the table or picture below them.
    body.paragraph_format.keep_with_next = True
    for style in ("Caption", "List Bullet"):
        document.styles[style].paragraph_format.keep_with_next = False

    _paragraph(document, report["title"], "Title")
    _paragraph(document, report["kind"], "Subtitle")
    _paragraph(document, f"{report['run']}\n{report['byline']}", "Caption")
    for section in report["sections"]:
        _paragraph(document, section["title"], "Heading 1")
        for block in section["blocks"]:
            _add(document, block)
    document.save(str(path))


def _add(document: Document, block: dict[str, Any]) -> None:
    match block["kind"]:
        case "text":
            _paragraph(document, block["text"], "Caption" if block["small"] else "Normal")
        case "points":
            for _mark, _colour, text in block["points"]:
                _paragraph(document, text, "List Bullet")
        case "lead":
            _paragraph(document, block["text"], "Heading 2")
        case "table":
            _table(document, [block["head"], *block["rows"]], block["right"])
            if block["notes"]:
                _paragraph(document, "\n".join(block["notes"]), "Caption")
        case "picture":
            document.add_picture(io.BytesIO(png_of(block["svg"])), width=TEXT_WIDTH)
            document.paragraphs[-1].style = "Caption"


def _paragraph(document: Document, text: str, style: str) -> None:
    document.add_paragraph(CONTROL_CHARACTERS.sub("", text), style)


def _table(document: Document, rows: list[list[str]], right: list[bool]) -> None:
    table = document.add_table(0, len(right), "Light List Accent 1")
    shares = [1 if number else 2.1 for number in right]
    for column, share in zip(table.columns, shares, strict=True):
        column.width = Mm(TEXT_WIDTH.mm * share / sum(shares))
    for row in rows:
        for cell, text, number in zip(table.add_row().cells, row, right, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(CONTROL_CHARACTERS.sub("", text)).font.size = Pt(9)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if number else WD_ALIGN_PARAGRAPH.LEFT
    document.add_paragraph(style="Caption").paragraph_format.space_after = Pt(0)
