"""`popengine dashboard`."""

from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Option

from popengine import startup


def dashboard(
    port: Annotated[int | None, Option(min=0, max=65535, help="8501, or else any free port, when left out.")] = None,
    workspace: Annotated[
        Path, Option(envvar="POPENGINE_WORKSPACE", help="The folder that keeps regions and runs.")
    ] = Path("~/PopEngine"),
    host: Annotated[str, Option(help="Any address but loopback needs POPENGINE_PASSWORD or a token.")] = "127.0.0.1",
    public_url: Annotated[
        str, Option(envvar="POPENGINE_PUBLIC_URL", help="The address at which a proxy serves the dashboard.")
    ] = "",
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Open the dashboard."""
    print("Starting PopEngine. Press Ctrl+C to stop it.", flush=True)
    startup.for_a_server()
    from popengine.runs import FIRST_RUN
    from popengine.workspace import Workspace

    space = Workspace(workspace.expanduser().absolute())
    # On the first start, the grids of the bundled regions are made while the server loads.
    bundled = {slug: space.regions()[slug] for slug in space.install_bundled()}
    for slug, region in sorted(bundled.items(), key=lambda item: not item[1].simulated):
        space.start_run(slug, region, FIRST_RUN)
    Thread(target=space.tidy, daemon=True).start()

    from dashboard.server.serving import serve

    serve(space.folder, host, port, public_url, open_browser=browser)
