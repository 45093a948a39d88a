"""Until the server takes `app.routes`."""

from dashboard.maps.iframe import frame_routes as frame_routes
