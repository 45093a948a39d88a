"""Time, memory and disk for a simulated province of building footprints, whose rows are in no order of place.

    python -m benchmarks.footprints [--buildings 20000000] [--format parquet gpkg shp fgb] [--keep FOLDER]

For each format it measures `popengine check`, and a whole validated `popengine run` at 100 m, each with a cold cache.
"""

import argparse
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import measure, measure_run
from benchmarks.simulation.province import simulate_province


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--buildings", type=int, default=20_000_000)
    parser.add_argument("--format", nargs="+", default=["parquet"], choices=["parquet", "gpkg", "shp", "fgb"])
    parser.add_argument("--keep", type=Path, help="where to leave each format's region and run")
    arguments, rows = parser.parse_args(), {}
    for name in arguments.format:
        with TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)).absolute() / name
            region = simulate_province(folder, arguments.buildings, f".{name}")
            file_gb = sum(file.stat().st_size for file in folder.glob("buildings.*")) / 2**30
            checked = measure("-m", "popengine", "check", region, cache=Path(scratch, "cache"))
            run = measure_run(region, keep=folder / "run")
            rows[name] = {"file_gb": file_gb, "check_s": checked.seconds, "check_peak_gb": checked.peak_gb} | asdict(
                run
            )
    print(f"{arguments.buildings:,} simulated footprints")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
