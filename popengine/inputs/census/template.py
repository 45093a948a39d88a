"""An empty census table to fill in."""

from pathlib import Path

import pandas as pd
import xlsxwriter

from popengine.messages import _


def write_template(path: Path, places: pd.DataFrame | None = None) -> None:
    """A workbook whose code column is text, so that Excel keeps every digit. `places` fills in all but the counts."""
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.set_column(0, 2, 24, workbook.add_format({"num_format": "@"}))
        sheet.set_column(3, 3, 16)
        sheet.write_row(0, 0, [_("Code"), _("Name"), _("Parent"), _("Population")], workbook.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for row, labels in enumerate([] if places is None else places[["id", "name", "parent"]].to_numpy(), 1):
            for column, text in enumerate(labels):
                sheet.write_string(row, column, text)
