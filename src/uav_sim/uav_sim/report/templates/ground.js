// The ground: a grid of heights, with a picture of the map laid on it.
class Ground {
  constructor({ bounds: [west, south, east, north], columns, rises, texture }, redraw) {
    let decimetres = 0;
    this.z = rises.map((rise) => (decimetres += rise) / 10);
    const rows = this.z.length / columns;
    Object.assign(this, { west, south, east, north, columns, rows });
    const geometry = new THREE.PlaneGeometry(east - west, north - south, columns - 1, rows - 1);
    geometry.translate((west + east) / 2, (south + north) / 2, 0);
    // A plane's rows begin in the north.
    this.z.forEach((z, node) => geometry.attributes.position.setZ(columns * (rows - 1 - Math.floor(node / columns)) + (node % columns), z));
    // Pushed back a little, so that pads and the grid show on it.
    const material = new THREE.MeshBasicMaterial({ polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 1, visible: false });
    this.mesh = new THREE.Mesh(geometry, material);
    if (!texture) return;
    new THREE.TextureLoader().load(`data:image/jpeg;base64,${texture}`, (map) => {
      Object.assign(map, { colorSpace: THREE.SRGBColorSpace, anisotropy: 4 });
      Object.assign(material, { map, visible: true, needsUpdate: true });
      redraw();
    });
  }

  /** Return the z of the ground as it is drawn, above or below a place. */
  zAt({ x, y }) {
    const { clamp, lerp, mapLinear } = THREE.MathUtils, { z, columns, rows } = this;
    const column = clamp(mapLinear(x, this.west, this.east, 0, columns - 1), 0, columns - 1.001);
    const row = clamp(mapLinear(y, this.south, this.north, 0, rows - 1), 0, rows - 1.001);
    const along = (node) => lerp(z[node], z[node + 1], column % 1), first = columns * Math.floor(row) + Math.floor(column);
    return lerp(along(first), along(first + columns), row % 1);
  }
}
