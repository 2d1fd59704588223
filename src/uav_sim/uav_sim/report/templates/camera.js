// The camera, and its control by mouse, touch and keyboard.
const EYE_HARDS = 0.25; // the camera stays so many hard separations above the ground
const KEY_TURN = THREE.MathUtils.degToRad(5), KEY_PAN = 0.04, KEY_ZOOM = 1.2;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1 / KEY_ZOOM, "=": 1 / KEY_ZOOM, "-": KEY_ZOOM, _: KEY_ZOOM };
const UP = new THREE.Vector3(0, 0, 1);

class Camera extends THREE.PerspectiveCamera {
  constructor(canvas, redraw) {
    super(40);
    this.up.copy(UP);
    this.orbit = new OrbitControls(this, canvas);
    this.orbit.maxPolarAngle = Math.PI / 2;
    this.orbit.addEventListener("change", redraw);
    // One finger scrolls the page, and two move the camera.
    this.orbit.touches = { ONE: null, TWO: THREE.TOUCH.DOLLY_ROTATE };
    canvas.style.touchAction = "pan-y";
    canvas.addEventListener("touchmove", (touch) => touch.touches.length > 1 && touch.cancelable && touch.preventDefault(), { passive: false });
    canvas.addEventListener("keydown", (key) => this.press(key));
  }

  press(event) {
    const [right, up] = ARROWS[event.key] ?? [0, 0], zoom = ZOOMS[event.key] ?? 1, { target } = this.orbit;
    if (event.ctrlKey || event.metaKey || event.altKey || !(right || up || zoom !== 1)) return;
    event.preventDefault();
    const offset = this.position.clone().sub(target).multiplyScalar(zoom);
    const across = new THREE.Vector3(1, 0, 0).applyQuaternion(this.quaternion);
    if (event.shiftKey) {
      const stride = KEY_PAN * offset.length();
      target.addScaledVector(across, right * stride).addScaledVector(UP.clone().cross(across), up * stride);
    } else {
      offset.applyAxisAngle(across, -Math.min(up * KEY_TURN, offset.angleTo(UP) - 0.01)).applyAxisAngle(UP, right * KEY_TURN);
    }
    this.position.copy(target).add(offset);
    this.orbit.update();
  }

  /** Look at a point, from so far that about `across` metres are in view on any shape of screen. */
  frameOn(point, across, bearing = new THREE.Vector3(0.15, -0.7, 0.7)) {
    this.orbit.target.copy(point);
    this.position.copy(point).addScaledVector(bearing, across * Math.max(1, 1.25 / this.aspect));
    this.orbit.update();
  }

  centreOn(point) {
    this.position.add(point).sub(this.orbit.target);
    this.orbit.target.copy(point);
  }

  /** Keep above a height, and fit the clipping planes to a scene of this span. */
  settle(lowest, span) {
    this.position.z = Math.max(this.position.z, lowest);
    this.lookAt(this.orbit.target);
    Object.assign(this, { near: this.distance / 50, far: 50 * this.distance + 2 * span });
    this.updateProjectionMatrix();
    this.updateMatrixWorld();
  }

  get distance() {
    return this.orbit.getDistance();
  }

  get description() {
    const width = 2 * this.distance * Math.tan(THREE.MathUtils.degToRad(this.fov / 2)) * this.aspect;
    const facing = (360 - Math.round(THREE.MathUtils.radToDeg(this.orbit.getAzimuthalAngle()))) % 360;
    return `About ${Number(width.toPrecision(2))} m across · facing ${facing}° from north`;
  }
}
