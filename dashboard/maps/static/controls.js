// What floats over the map: the swipe's divider, the legend, and the zoom and drawing tools.

class Swipe {
  constructor(map, onMoved) {
    this.map = map;
    this.line = element("divider", "", map.getContainer());
    this.labels = ["left", "right"].map((side) => element(`side ${side}`, "", this.line));
    this.handle = Object.assign(element("handle", "‹ ›", this.line), { tabIndex: 0, role: "slider" });
    const moveTo = (share) => {
      onMoved((this.share = Math.min(0.98, Math.max(0.02, share))));
      this.clip();
    };
    L.DomEvent.disableClickPropagation(this.line);
    this.line.onpointerdown = ({ pointerId }) => this.line.setPointerCapture(pointerId);
    this.line.onpointermove = ({ pointerId, clientX }) => {
      if (this.line.hasPointerCapture(pointerId)) moveTo(clientX / map.getSize().x);
    };
    this.line.onkeydown = ({ key }) => moveTo(this.share + ({ ArrowLeft: -0.05, ArrowRight: 0.05 }[key] ?? 0));
    map.on("move", () => this.clip());
  }

  show({ layers, words }, share) {
    const sides = ["left", "right"].map((side) => layers.find((layer) => layer.side === side));
    this.share = share;
    this.line.hidden = !sides.every(Boolean);
    this.handle.title = words.swipe;
    sides.forEach((layer, index) => (this.labels[index].textContent = layer?.label ?? ""));
    this.clip();
  }

  clip() {
    const { map, line, share } = this;
    const x = map.containerPointToLayerPoint([map.getSize().x * share, 0]).x;
    line.style.left = `${share * 100}%`;
    this.handle.ariaValueNow = Math.round(share * 100);
    map.getPane("left").style.clip = line.hidden ? "" : `rect(-1e7px, ${x}px, 1e7px, -1e7px)`;
    map.getPane("right").style.clip = line.hidden ? "" : `rect(-1e7px, 1e7px, 1e7px, ${x}px)`;
  }
}

const Legend = L.Control.extend({
  options: { position: "bottomleft" },
  onAdd: () => element("legends"),

  show(legends) {
    this.getContainer().replaceChildren();
    for (const { title, ticks, colours } of legends) {
      const legend = element("legend", title, this.getContainer());
      const strip = element("strip", "", legend);
      strip.style.setProperty("--step", `${Math.max(28, 8 * Math.max(...ticks.map((tick) => tick.length)))}px`);
      colours.forEach((colour, index) => {
        const step = element("step", "", strip);
        step.style.background = colour;
        element("tick", ticks[index], step);
      });
    }
  },
});

class Tools {
  constructor(map, goHome, save, onDrawn) {
    Object.assign(this, { map, goHome, save, controls: [] });
    const { classList } = map.getContainer();
    map.on("draw:drawstart", () => classList.add("drawing"));
    map.on("draw:drawstop", () => classList.remove("drawing"));
    // Asked when the press begins: the click that ends a drawing comes after the drawing has stopped.
    addEventListener("pointerdown", () => (this.drawing = classList.contains("drawing")), true);
    map.on("draw:created", ({ layer }) => onDrawn({ ...layer.toGeoJSON(7).geometry, radius_m: layer.getRadius?.() }));
  }

  show({ words, draw }) {
    const wanted = JSON.stringify([words, draw]);
    if (wanted === this.shown) return;
    this.shown = wanted;
    this.controls.forEach((control) => control.remove());
    this.controls = [this.zoomControl(words), ...(draw ? [this.drawControl(words)] : [])];
  }

  zoomControl(words) {
    const zoom = L.control.zoom({ zoomInTitle: words.zoomIn, zoomOutTitle: words.zoomOut }).addTo(this.map);
    zoom._createButton("", words.home, "home", zoom.getContainer(), this.goHome);
    zoom._createButton("", words.picture, "picture", zoom.getContainer(), this.save);
    return zoom;
  }

  drawControl(words) {
    const { toolbar, handlers } = L.drawLocal.draw;
    const action = (text) => ({ text, title: text });
    Object.assign(toolbar, { actions: action(words.cancel), finish: action(words.finish), undo: action(words.undo) });
    toolbar.buttons = words;
    handlers.circle = { tooltip: { start: words.drag }, radius: words.radius };
    handlers.rectangle.tooltip.start = words.drag;
    handlers.simpleshape.tooltip.end = words.release;
    handlers.polygon.tooltip = { start: words.corner, cont: words.corner, end: words.close };
    handlers.polyline.error = words.crossing;
    const shape = { shapeOptions: { color: "#0b6e8a", weight: 2, opacity: 1 }, showArea: false };
    const polygon = { ...shape, allowIntersection: false, icon: L.divIcon({ iconSize: [10, 10] }) };
    const draw = { polygon, rectangle: shape, circle: shape, polyline: false, marker: false, circlemarker: false };
    return new L.Control.Draw({ draw }).addTo(this.map);
  }
}
