// Adds the people of the cell under the pointer to each unit's tooltip.
async function showCells(map, grid) {
  const packed = Uint8Array.from(atob(grid.tenths), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const tenths = new Int32Array(await new Response(stream).arrayBuffer());
  const [west, south, east, north] = grid.box;
  const last = grid.cols.length - 1;

  function peopleAt({ lat, lng }) {
    const x = (last * (lng - west)) / (east - west), y = (last * (lat - south)) / (north - south);
    const j = Math.floor(x), i = Math.floor(y);
    if (i < 0 || j < 0 || i >= last || j >= last) return -1;
    const along = (nodes) => nodes[j] + (x - j) * (nodes[j + 1] - nodes[j]);
    const [col, row] = [grid.cols, grid.rows].map((nodes) =>
      Math.floor(along(nodes[i]) + (y - i) * (along(nodes[i + 1]) - along(nodes[i]))));
    return col >= 0 && col < grid.width ? (tenths[row * grid.width + col] ?? -1) / 10 : -1;
  }

  map.eachLayer((unit) => unit.feature?.properties.label && unit.on("mousemove click", (event) => {
    const people = peopleAt(event.latlng);
    const line = people < 0 ? "" : "<br>" + grid.line.replace("#PEOPLE#", people.toLocaleString("en"));
    unit.setTooltipContent(unit.feature.properties.label + line);
  }));
}
