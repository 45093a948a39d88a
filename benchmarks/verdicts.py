"""Each region's verdict, and its expected error by size of area, against its finer counts.

python -m benchmarks.verdicts REGIONS_FOLDER
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import popengine
from popengine.analysis.accuracy import holdout_comparison, score_finer_counts
from popengine.analysis.accuracy.area_size import expected_errors, measured_errors, smallest_quotable
from popengine.analysis.accuracy.rivals import outcomes
from popengine.region import CensusLevel
from popengine.runs import Run


def checked(run: Run, truth: Path) -> tuple[dict[str, object], pd.DataFrame]:
    """The verdict's claims with those that the finer counts contradict, and both curves where both exist."""
    hidden, finer = holdout_comparison(run), score_finer_counts(run, CensusLevel(boundaries=truth, population="pop"))
    claims = {rival: claim for rival, claim in (outcomes(hidden) if hidden else {}).items() if claim in ("won", "lost")}
    found = outcomes(finer)
    wrong = [rival[0] for rival, claim in claims.items() if {claim, found.get(rival)} == {"won", "lost"}]
    expected = expected_errors(run)
    measured = measured_errors(finer.areas, finer.estimates[finer.own], run.record.region.cell_size_m)
    row = {"claims": len(claims), "contradicted": ", ".join(wrong)}
    if (smallest := smallest_quotable(expected)) is not None:
        there = measured.set_index("side_m").most_pct.get(smallest.side_m)
        row |= {"quotable_side_m": smallest.side_m, "measured_there_pct": there}
    return row, expected.merge(measured, on="side_m", suffixes=("", "_measured"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regions", type=Path, help="folders that each hold region.toml and truth.parquet")
    rows, curves = {}, {}
    for truth in sorted(parser.parse_args().regions.glob("*/truth.parquet")):
        with TemporaryDirectory() as folder:
            run = popengine.run(truth.with_name("region.toml"), Path(folder, "run"))
            rows[truth.parent.name], curves[truth.parent.name] = checked(run, truth)
    sizes = pd.concat(curves).droplevel(1).drop(columns=["people", "people_measured"])
    ratios = sizes.most_pct.clip(upper=100) / sizes.most_pct_measured.clip(upper=100)
    print(pd.DataFrame(rows).T.to_string(), sizes.round().to_string(), sep="\n\n")
    print("\nExpected over measured, for 8 in 10 squares:", ratios.describe().round(2).to_dict())


if __name__ == "__main__":
    main()
