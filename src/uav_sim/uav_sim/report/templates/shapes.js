// Meshes, lines and dots. Lengths are metres in the frame "map", with z up.
function pairsOf(flat) {
  return Array.from({ length: flat.length / 2 }, (_, i) => new THREE.Vector2(flat[2 * i], flat[2 * i + 1]));
}

function geometryOf(positions, colours) {
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(positions, 3));
  if (colours) geometry.setAttribute("color", new THREE.Float32BufferAttribute(colours, 3));
  return geometry;
}

/** Give an object that changes from frame to frame its new geometry. */
function reshape(object, geometry) {
  object.geometry.dispose();
  object.geometry = geometry;
}

/** Add the triangles of a prism's walls and roof. Its shell is anticlockwise, and its holes clockwise. */
function addPrism(positions, [base, top, ...flatRings]) {
  const rings = flatRings.map(pairsOf);
  for (const ring of rings) {
    ring.forEach((a, corner) => {
      const b = ring[(corner + 1) % ring.length];
      positions.push(a.x, a.y, base, b.x, b.y, base, b.x, b.y, top, a.x, a.y, base, b.x, b.y, top, a.x, a.y, top);
    });
  }
  const faces = THREE.ShapeUtils.triangulateShape(rings[0], rings.slice(1)), corners = rings.flat();
  for (const face of faces) for (const corner of face) positions.push(corners[corner].x, corners[corner].y, top);
}

/** One mesh for all of a layer's prisms and triangles, since a city has tens of thousands. */
function solid({ colour, opacity, prisms, triangles }) {
  const positions = [...triangles];
  for (const prism of prisms) addPrism(positions, prism);
  const look = { color: colour, flatShading: true, transparent: true, opacity, depthWrite: opacity === 1 };
  if (triangles.length) Object.assign(look, { side: THREE.DoubleSide, forceSinglePass: true });
  const mesh = new THREE.Mesh(geometryOf(positions), new THREE.MeshLambertMaterial(look));
  mesh.renderOrder = opacity === 1 ? 1 : 2;
  mesh.userData.opacity = opacity;
  return mesh;
}

/** Lines whose width is in pixels. `dash` is the share of the view's distance that a dash takes. */
class Strokes extends LineSegments2 {
  constructor(linewidth, { dash = 0, order = 3, ...look } = {}) {
    super(undefined, new LineMaterial({ linewidth, dashed: dash > 0, vertexColors: true, transparent: true, depthWrite: false, ...look }));
    Object.assign(this, { dash, renderOrder: order, frustumCulled: false, visible: false });
  }

  /** Each path has points, a colour and a stride: of so many numbers, the last three are a place. */
  show(paths) {
    const positions = [], colours = [];
    for (const [points, { r, g, b }, stride = 3] of paths) {
      for (let to = 2 * stride - 3; to < points.length; to += stride) {
        const from = to - stride;
        if (points[from] === points[to] && points[from + 1] === points[to + 1] && points[from + 2] === points[to + 2]) continue;
        positions.push(points[from], points[from + 1], points[from + 2], points[to], points[to + 1], points[to + 2]);
        colours.push(r, g, b, r, g, b);
      }
    }
    this.visible = positions.length > 0;
    if (!this.visible) return;
    reshape(this, new LineSegmentsGeometry().setPositions(positions).setColors(colours));
    if (this.dash) this.computeLineDistances();
  }
}

/** Marks whose size is in pixels. They show through buildings, so that none is ever lost. */
class Marks extends THREE.Points {
  constructor(size, paint, look = {}) {
    const pen = element("canvas", { width: 64, height: 64 }).getContext("2d");
    Object.assign(pen, { fillStyle: "white", strokeStyle: "white", lineWidth: 11 });
    paint(pen);
    const map = Object.assign(new THREE.CanvasTexture(pen.canvas), { colorSpace: THREE.SRGBColorSpace });
    super(geometryOf([]), new THREE.PointsMaterial({ size, map, sizeAttenuation: false, vertexColors: true, transparent: true, depthTest: false, depthWrite: false, ...look }));
    Object.assign(this, { renderOrder: 7, frustumCulled: false });
  }

  /** Each mark has a place and a colour. */
  show(marks) {
    reshape(this, geometryOf(marks.flatMap(([{ x, y, z }]) => [x, y, z]), marks.flatMap(([, { r, g, b }]) => [r, g, b])));
  }
}

const DISC = (pen) => pen.fill(new Path2D("M2 32a30 30 0 1 0 60 0a30 30 0 1 0-60 0"));
const RING = (pen) => pen.stroke(new Path2D("M7 32a25 25 0 1 0 50 0a25 25 0 1 0-50 0"));
const CROSS = (pen) => pen.stroke(new Path2D("M7 7L57 57M57 7L7 57"));
const DIAMOND = (pen) => pen.fill(new Path2D("M32 0L64 32L32 64L0 32Z"));
