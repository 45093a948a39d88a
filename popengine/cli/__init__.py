"""The command line. Commands import the engine when they run, so that `--help` is instant."""

import atexit
import gc
import os
import sys

import typer

from popengine.cli import check, count, dashboard, download, export, query, run
from popengine.errors import PopEngineError

app = typer.Typer(
    help="Spread a census over a grid, and see how far to trust the result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (dashboard.dashboard, check.check, download.download, run.run, query.query, count.count, export.export):
    app.command()(command)


def main() -> None:
    # Collecting garbage while the libraries load, and again at exit, took a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The engine keeps every core busy itself, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (PopEngineError, OSError) as error:
        print(f"popengine: {error}", file=sys.stderr)
        sys.exit(2)
