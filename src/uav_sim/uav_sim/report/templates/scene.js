// The 3D view. Lengths are metres in the frame "map", with z up.
import * as THREE from "three";
import { OrbitControls } from "orbit";

const MOST_BOLD_FLIGHTS = 50;
const MOST_LINKS = 20000;
const TRACK_STRIDE = 5; // t, the height above the ground, x, y and z
const EYE_M = 2; // the camera stays this far above the ground

function pairsOf(flat) {
  return Array.from({ length: flat.length / 2 }, (_, i) => new THREE.Vector2(flat[2 * i], flat[2 * i + 1]));
}

function geometryOf(positions, colours) {
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(positions, 3));
  if (colours) geometry.setAttribute("color", new THREE.Float32BufferAttribute(colours, 3));
  return geometry;
}

/** One mesh for all of a layer's prisms and triangles, since a city has tens of thousands. */
function solid({ colour, opacity, prisms, triangles }) {
  const positions = [...triangles];
  for (const [base, top, shell, ...holes] of prisms) {
    const shape = new THREE.Shape(pairsOf(shell));
    shape.holes = holes.map((hole) => new THREE.Path(pairsOf(hole)));
    const prism = new THREE.ExtrudeGeometry(shape, { depth: top - base, bevelEnabled: false });
    for (const value of prism.translate(0, 0, base).attributes.position.array) positions.push(value);
  }
  const look = { color: colour, flatShading: true, transparent: true, opacity, depthWrite: opacity === 1 };
  if (triangles.length) Object.assign(look, { side: THREE.DoubleSide, forceSinglePass: true });
  const mesh = new THREE.Mesh(geometryOf(positions), new THREE.MeshLambertMaterial(look));
  mesh.renderOrder = opacity === 1 ? 1 : 2;
  mesh.userData.opacity = opacity;
  return mesh;
}

/** Each path has a colour, and `stride` numbers for each point, of which the last three are its place. */
function lines(paths, stride, material) {
  const positions = [], colours = [];
  for (const [points, { r, g, b }] of paths) {
    for (let end = 2 * stride; end <= points.length; end += stride) {
      positions.push(...points.slice(end - stride - 3, end - stride), ...points.slice(end - 3, end));
      colours.push(r, g, b, r, g, b);
    }
  }
  return new THREE.LineSegments(geometryOf(positions, colours), material).computeLineDistances();
}

class View {
  constructor(stage, data, redraw) {
    this.stage = stage;
    this.limits = data.limits;
    this.inks = data.flights.map(({ ink }, uav) => new THREE.Color(ink ?? data.colours.uavs[uav % data.colours.uavs.length]));
    this.softInk = new THREE.Color(data.colours.soft);
    this.shadowInk = new THREE.Color("black");
    this.hardInk = new THREE.Color(data.colours.hard);
    this.renderer = new THREE.WebGLRenderer({ antialias: true, alpha: true });
    this.renderer.setPixelRatio(devicePixelRatio);
    stage.prepend(this.renderer.domElement);
    this.camera = new THREE.PerspectiveCamera(40);
    this.camera.up.set(0, 0, 1);
    this.orbit = new OrbitControls(this.camera, this.renderer.domElement);
    this.orbit.maxPolarAngle = Math.PI / 2;
    this.orbit.addEventListener("change", redraw);
    new ResizeObserver(() => {
      this.renderer.setSize(stage.clientWidth, stage.clientHeight);
      redraw();
    }).observe(stage);

    this.scene = new THREE.Scene();
    const sun = new THREE.DirectionalLight("white", 1.5);
    sun.position.set(-1, -2, 4);
    this.solids = data.layers.map(solid);
    for (const { colour, lines } of data.layers) this.scene.add(new THREE.LineSegments(geometryOf(lines), new THREE.LineBasicMaterial({ color: colour })));
    this.scene.add(new THREE.AmbientLight("white", 1.3), sun, ...this.solids);
    this.addRoutes(data);
    this.ground = new Ground(data.ground, redraw);
    this.scene.add(this.ground.mesh);
    if (data.origin_amsl_m == null) this.addGrid();
    this.addUavs(data.flights.length);
  }

  addRoutes({ flights, routes }) {
    const opacity = flights.length > MOST_BOLD_FLIGHTS ? 0.3 : 1;
    const look = { vertexColors: true, transparent: true, opacity }, dash = this.limits.collision_m;
    const flown = lines(flights.map(({ track }, uav) => [track, this.inks[uav]]), TRACK_STRIDE, new THREE.LineBasicMaterial(look));
    const dashed = new THREE.LineDashedMaterial({ ...look, opacity: 0.7 * opacity, dashSize: dash, gapSize: dash });
    const planned = lines(routes.map(({ uav, points }) => [points, this.inks[uav]]), 3, dashed);
    const box = new THREE.Box3().expandByObject(flown).expandByObject(planned);
    this.centre = box.getCenter(new THREE.Vector3());
    this.span = Math.max(box.getSize(new THREE.Vector3()).length(), 10 * this.limits.hard_m);
    // In a canyon, towers would hide a whole flight, so a fainter line shows through them.
    const hidden = new THREE.LineBasicMaterial({ ...look, opacity: 0.55 * opacity, depthFunc: THREE.GreaterDepth, depthWrite: false });
    this.scene.add(flown, planned, Object.assign(new THREE.LineSegments(flown.geometry, hidden), { renderOrder: 2 }));
  }

  addGrid() {
    this.square = 10 ** Math.round(Math.log10(this.span / 20));
    const squares = 2 * Math.ceil(this.span / this.square);
    const grid = new THREE.GridHelper(squares * this.square, squares, "#d5dae0", "#d5dae0");
    const onGrid = (value) => Math.round(value / this.square) * this.square;
    grid.rotateX(Math.PI / 2).position.set(onGrid(this.centre.x), onGrid(this.centre.y), 0);
    grid.material.depthWrite = false;
    this.scene.add(grid);
  }

  addUavs(count) {
    const balls = (diameter, look) =>
      new THREE.InstancedMesh(new THREE.SphereGeometry(diameter / 2, 16, 12), new THREE.MeshLambertMaterial(look), count);
    this.balls = [
      balls(this.limits.collision_m / 2, {}),
      balls(this.limits.hard_m, { transparent: true, opacity: 0.3, depthWrite: false }),
    ];
    for (const mesh of this.balls) mesh.setColorAt(0, this.softInk);
    // Dots and links show through buildings and from any distance, so that no UAV is ever lost.
    const onTop = { vertexColors: true, depthTest: false, transparent: true };
    this.dots = new THREE.Points(geometryOf(3 * count, 3 * count), new THREE.PointsMaterial({ ...onTop, size: 7, sizeAttenuation: false }));
    this.links = new THREE.LineSegments(geometryOf(6 * MOST_LINKS, 6 * MOST_LINKS), new THREE.LineBasicMaterial(onTop));
    const faint = { vertexColors: true, transparent: true, opacity: 0.5, depthWrite: false };
    this.drops = new THREE.LineSegments(geometryOf(6 * count, 6 * count), new THREE.LineBasicMaterial(faint));
    this.shadows = new THREE.Points(geometryOf(3 * count, 3 * count), new THREE.PointsMaterial({ ...faint, size: 5, sizeAttenuation: false }));
    for (const object of [...this.balls, this.dots, this.links, this.drops, this.shadows]) {
      this.scene.add(Object.assign(object, { frustumCulled: false, renderOrder: 3 }));
    }
  }

  seeThrough(isClear) {
    for (const { material, userData } of this.solids) {
      material.opacity = Math.min(userData.opacity, isClear ? 0.25 : 1);
      material.depthWrite = material.opacity === 1;
    }
  }

  lookAt(point, distance, bearing = new THREE.Vector3(0.15, -0.7, 0.7)) {
    this.orbit.target.copy(point);
    this.camera.position.copy(point).addScaledVector(bearing, distance);
    this.orbit.update();
  }

  overview() {
    this.lookAt(this.centre.clone().setZ(this.ground.zAt(this.centre)), 1.2 * this.span);
  }

  /** From nearly above, so that the walls of a canyon do not hide it. */
  closeUp(point) {
    this.lookAt(point, 20 * this.limits.hard_m, new THREE.Vector3(0.1, -0.3, 0.95));
  }

  centreOn(point) {
    this.camera.position.add(point).sub(this.orbit.target);
    this.orbit.target.copy(point);
  }

  /** `airborne` lists each UAV's number and place. */
  draw(airborne) {
    const matrix = new THREE.Matrix4(), dots = [], links = [], drops = [], shadows = [];
    airborne.forEach(({ uav, place }, slot) => {
      for (const mesh of this.balls) {
        mesh.setMatrixAt(slot, matrix.setPosition(place));
        mesh.setColorAt(slot, this.inks[uav]);
      }
      dots.push([place, this.inks[uav]]);
      const below = place.clone().setZ(Math.min(this.ground.zAt(place) + 0.5, place.z));
      drops.push([place, this.inks[uav]], [below, this.inks[uav]]);
      shadows.push([below, this.shadowInk]);
      for (let other = 0; other < slot && links.length < 2 * MOST_LINKS; other++) {
        const apart = place.distanceTo(airborne[other].place);
        const ink = apart < this.limits.hard_m ? this.hardInk : this.softInk;
        if (apart < this.limits.soft_m) links.push([place, ink], [airborne[other].place, ink]);
      }
    });
    for (const mesh of this.balls) {
      mesh.count = airborne.length;
      mesh.instanceMatrix.needsUpdate = mesh.instanceColor.needsUpdate = true;
    }
    for (const [{ geometry }, vertices] of [[this.dots, dots], [this.links, links], [this.drops, drops], [this.shadows, shadows]]) {
      const { position, color } = geometry.attributes;
      vertices.forEach(([place, ink], slot) => {
        position.setXYZ(slot, ...place);
        color.setXYZ(slot, ...ink);
      });
      position.needsUpdate = color.needsUpdate = true;
      geometry.setDrawRange(0, vertices.length);
    }
    this.camera.position.z = Math.max(this.camera.position.z, this.ground.zAt(this.camera.position) + EYE_M);
    this.camera.lookAt(this.orbit.target);
    const distance = this.orbit.getDistance(), aspect = this.stage.clientWidth / this.stage.clientHeight;
    Object.assign(this.camera, { aspect, near: distance / 50, far: 50 * distance + 2 * this.span });
    this.camera.updateProjectionMatrix();
    this.renderer.render(this.scene, this.camera);
  }

  /** Return where a place is on the stage, in percent; or nothing if it is behind the camera. */
  onStage(place) {
    const { x, y, z } = place.clone().project(this.camera);
    return Math.abs(z) < 1 ? { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%` } : null;
  }

  /** Flat ground has a grid for its scale. Terrain has none, so this gives the width of the view. */
  get scaleText() {
    const width = 2 * this.orbit.getDistance() * Math.tan(THREE.MathUtils.degToRad(this.camera.fov / 2)) * this.camera.aspect;
    return this.square ? `Squares of ${this.square} m` : `About ${Number(width.toPrecision(2))} m across`;
  }

  get facingDegrees() {
    return (360 - Math.round(THREE.MathUtils.radToDeg(this.orbit.getAzimuthalAngle()))) % 360;
  }
}
