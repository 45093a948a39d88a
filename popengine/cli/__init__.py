"""The command line. Commands import the engine when they run, so that `--help` is instant."""

import sys

import typer

from popengine import startup
from popengine.cli import adjust, check, count, dashboard, download_layers, export, job, query, run_region, sites
from popengine.errors import PopEngineError

app = typer.Typer(
    help="Spread a census over a grid, and see how far to trust the result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    dashboard.dashboard,
    check.check,
    download_layers.download,
    run_region.run,
    adjust.adjust,
    adjust.checks,
    query.query,
    count.count,
    sites.sites,
    export.export,
):
    app.command()(command)
app.command(hidden=True)(job.job)


def main() -> None:
    startup.for_a_command()
    try:
        app()
    except (PopEngineError, OSError) as error:
        print(f"popengine: {error}", file=sys.stderr)
        sys.exit(2)
