"""The page inside the map's frame. It never changes, so a new layer does not cost the planner their view."""

from pathlib import Path

from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

STATIC = Path(__file__).parent / "static"
SCRIPTS = ("leaflet/leaflet.js", "leaflet-draw/leaflet.draw.js", "layers.js", "controls.js", "picture.js", "map.js")
STYLES = ("leaflet/leaflet.css", "leaflet-draw/leaflet.draw.css", "map.css")
PANES = {"basemap": 200, "left": 300, "right": 310, "context": 410}


def frame_routes() -> list[BaseRoute]:
    page = _frame()
    return [
        Route("/maps/frame", lambda request: HTMLResponse(page)),
        Mount("/maps/static/leaflet", StaticFiles(packages=[("popengine.outputs.maps", "leaflet")])),
        Mount("/maps/static", StaticFiles(directory=STATIC)),
    ]


def _frame() -> str:
    import folium
    from leafmap.foliumap import Map

    class Unfitted(Map):
        def fit_bounds(self, *bounds: object, **options: object) -> None:
            """Leafmap would go back to the whole world when a hidden frame is first shown."""

    base = Unfitted(
        tiles=None, max_zoom=19, zoom_snap=0.25, zoom_control=False, scale_control=False, fullscreen_control=False
    )
    # The stock addresses are on CDNs.
    base.default_js = [(name, f"static/{name}") for name in SCRIPTS]
    base.default_css = [(name, f"static/{name}") for name in STYLES]
    for name, z_index in PANES.items():
        folium.map.CustomPane(name, z_index, pointer_events=False).add_to(base)
    start = f"addEventListener('DOMContentLoaded', () => start({base.get_name()}));"
    base.get_root().script.add_child(folium.Element(start))
    return base.get_root().render()
