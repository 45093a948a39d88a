"""Until the server takes `app.routes`."""

from dashboard.maps.map_layers import ROUTES as ROUTES
