from dashboard import session
from dashboard.maps import grid_layer, show_map


def show() -> None:
    show_map("map", [grid_layer(session.need_run().grid)], click=True, draw=True)
