import re
from dataclasses import replace

import docx
import numpy as np
import pytest
from lxml import html
from PIL import Image

from popengine.analysis.accuracy.comparison import holdout_comparison
from popengine.errors import PopEngineError
from popengine.outputs.maps.colours import density_scale
from popengine.outputs.report import typesetting, write_report
from popengine.outputs.report.picture import write_map
from popengine.runs.run import REPORT, Run

AWKWARD = '<b>x</b> =1+1 #panic("x") {{7*7}} ]]> 红星村'


def text_of(path):
    return html.fromstring(path.read_text(encoding="utf-8")).text_content()


@pytest.fixture
def awkward(small_run):
    """A comparison in which the region and every unit have a name that could be taken for markup."""
    region = small_run.record.region.changed(name=AWKWARD + "\x0b")
    run = Run(small_run.folder, small_run.record.model_copy(update={"region": region}))
    comparison = holdout_comparison(run)
    return replace(comparison, areas=comparison.areas.assign(name=AWKWARD))


def test_a_runs_report_is_self_contained_and_gives_its_scores(small_run):
    source, text = (small_run.folder / REPORT).read_text(encoding="utf-8"), text_of(small_run.folder / REPORT)

    assert not re.search(r'<script|<link|(src|href)="(?!data:|#)', source)
    assert "This region is simulated" in text
    assert "Simulated by PopEngine" in text
    for score in small_run.metrics["scores"]:
        assert f"{score['misplaced_pct'] or 0:.1f}" in text


@pytest.mark.parametrize(("error", "outcome"), [(0, "Less accurate"), (1, "About as accurate"), (2, "More accurate")])
def test_the_verdict_says_who_won(small_run, tmp_path, error, outcome):
    comparison = holdout_comparison(small_run)
    rival = comparison.counted + error * (comparison.estimates[comparison.own] - comparison.counted)
    estimates = comparison.estimates | {("Simulated 1 km grid", "rescaled"): np.abs(rival)}
    write_report(small_run, path := tmp_path / "report.html", replace(comparison, estimates=estimates))

    assert re.search(rf"{outcome} (than|as) Simulated 1 km grid \(2020\)", text_of(path))


def test_a_run_without_a_hold_out_claims_no_accuracy(plain_run):
    text = text_of(plain_run.folder / REPORT)

    assert "has not been measured" in text
    assert "7,210" in text
    assert "Misplaced" not in text


def test_names_stay_text_in_html_and_word(awkward, tmp_path):
    for name in ("report.html", "report.docx"):
        write_report(awkward.run, tmp_path / name, awkward)
    word = docx.Document(tmp_path / "report.docx")

    assert text_of(tmp_path / "report.html").count(AWKWARD) == 12
    assert word.paragraphs[0].text == AWKWARD
    assert [row.cells[0].text for table in word.tables for row in table.rows].count(AWKWARD) == 10
    assert len(word.inline_shapes) == 3


def test_names_stay_text_in_the_pdf(awkward, tmp_path):
    write_report(awkward.run, tmp_path / "report.pdf", awkward)

    assert b"#panic(" in (tmp_path / "report.pdf").read_bytes()  # in the title of its metadata


def test_chinese_without_a_font_is_refused_rather_than_printed_as_boxes(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(typesetting, "CHINESE_FONTS", ("No such font",))
    with pytest.raises(PopEngineError, match="no font for Chinese"):
        write_report(awkward.run, tmp_path / "report.pdf", awkward)
    assert not list(tmp_path.iterdir())


def test_the_map_picture_colours_people_per_hectare(plain_run, tmp_path):
    write_map(plain_run, tmp_path / "map.png")
    picture = np.asarray(Image.open(tmp_path / "map.png").convert("RGBA"))
    west, middle, east = map(tuple, picture[len(picture) // 2, [200, 650, 1100]])

    assert len({west, middle, east}) == 3
    assert east == tuple(density_scale().rgba(20))
