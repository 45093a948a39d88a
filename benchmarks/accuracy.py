"""Score every method against counts finer than those it was given.

    python -m benchmarks.accuracy [FOLDER] [--methods cells,area] [--only NAME] [--variations]

FOLDER holds regions as `benchmarks.regions` describes. Olinda and two simulated regions are always scored. Figures are
the per cent of people misplaced; `covered` is the per cent of populated finer units inside `cells`' 80% interval.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import popengine
from benchmarks.regions import Case, own_cases, real_cases, variations


def scores(case: Case, methods: list[str], out: Path, *, intervals: bool) -> dict[str, float]:
    row = {}
    for method in methods:
        run = popengine.run(case.region.with_settings(method=method), out, validate=intervals and method == "cells")
        row[method] = case.misplaced_pct(run)
        if run.record.validated:
            populated = case.truth[case.truth["pop"] > 0]
            found = popengine.count_people(run, populated.geometry).round()
            row["covered"] = 100 * populated["pop"].between(found.low, found.high).mean()
        if method == methods[-1]:
            row |= {name: case.reference_pct(run, name) for name in run.references}
        shutil.rmtree(out)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--methods", default="cells,area,forest,popse,yuxi")
    parser.add_argument("--only", default="", help="a pattern that the names of the cases must hold")
    parser.add_argument("--variations", action="store_true", help="other seeds, a coarser census, other layers")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        cases = [*(real_cases(arguments.folder) if arguments.folder else ()), *own_cases(scratch)]
        if arguments.variations:
            cases = [varied for case in cases for varied in variations(case, scratch)]
        rows = {}
        for case in cases:
            if re.search(arguments.only, case.name):
                rows[case.name] = scores(
                    case, arguments.methods.split(","), scratch / "run", intervals=not arguments.variations
                )
                print(case.name, "scored", file=sys.stderr)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
