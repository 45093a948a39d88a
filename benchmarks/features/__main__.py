"""`python -m benchmarks.features RUN_DIR...` prints a Markdown table of seconds for each run.

Each feature is used once, with a cache that starts empty. The dashboard and Python have first done a count and a walk,
so their libraries are loaded and the street network is built; a command's time includes Python's start. What reads
every cell is left out for a run of over 50 million. The runs' inputs must still be where they were.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features.calls import call_seconds
from benchmarks.features.clicks import click_seconds
from benchmarks.features.planner import questions_for
from popengine.runs.run import Run, open_run


def print_table(run: Run) -> None:
    with TemporaryDirectory(dir=run.folder.parent) as name:
        folder = Path(name)
        questions = questions_for(run, folder)
        os.environ["POPENGINE_CACHE"] = str(folder / "cache")
        calls, commands = call_seconds(run, questions, folder)
        os.environ["POPENGINE_CACHE"] = str(folder / "dashboard cache")
        columns = {
            "Dashboard": click_seconds(run, questions, folder / "workspace"),
            "Python": calls,
            "Command": commands,
        }
    print(f"\n| {run.record.region.name}, {run.record.cells:,} cells |", " | ".join(columns), "|\n|---|---|---|---|")
    for feature in columns["Dashboard"] | calls:
        print(f"| {feature} |", *(f"{times[feature]:.1f} |" if feature in times else "|" for times in columns.values()))


if __name__ == "__main__":
    for run_dir in sys.argv[1:]:
        print_table(open_run(run_dir))
