// The 3D view of a recording at one time.
const MOST_TRACKED = 50; // with more flights, only those in the air have their routes drawn
const MOST_NAMED = 16;
const MOST_BUBBLES = 300;
const [BLACK, WHITE, GREY] = ["black", "white", "#555555"].map((name) => new THREE.Color(name));

class View {
  constructor(stage, recording, redraw) {
    const { scene: data } = recording;
    Object.assign(this, { recording, limits: data.limits, zones: [], scene: new THREE.Scene() });
    Object.assign(this, { softInk: new THREE.Color(data.colours.soft), hardInk: new THREE.Color(data.colours.hard) });
    this.renderer = new THREE.WebGLRenderer({ canvas: byId("view"), antialias: true, alpha: true });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.camera = new Camera(byId("view"), redraw);
    const fit = () => {
      this.renderer.setSize(stage.clientWidth, stage.clientHeight);
      this.camera.aspect = stage.clientWidth / stage.clientHeight || 1;
      redraw();
    };
    fit();
    new ResizeObserver(fit).observe(stage);

    const sun = new THREE.DirectionalLight("white", 1.5);
    sun.position.set(-1, -2, 4);
    this.solids = data.layers.map(solid);
    for (const { colour, lines } of data.layers) this.scene.add(new THREE.LineSegments(geometryOf(lines), new THREE.LineBasicMaterial({ color: colour })));
    this.ground = new Ground(data.ground, redraw);
    this.scene.add(new THREE.AmbientLight("white", 1.3), sun, ...this.solids, this.ground.mesh);
    this.names = data.names.map(([kind, text, place]) => ({ kind, text, place: new THREE.Vector3(...place) }));
    this.measure();
    if (data.origin_amsl_m == null) this.addGrid();
    this.addMovingParts();
  }

  /** Find the middle and the span of the flights. */
  measure() {
    const box = new THREE.Box3(), point = new THREE.Vector3();
    for (const { start, routes } of this.recording.flights) {
      for (const points of [start, ...routes.map(({ points }) => points)]) {
        for (let at = 0; at < points.length; at += 3) box.expandByPoint(point.fromArray(points, at));
      }
    }
    this.highest = box.max.z;
    this.centre = box.getCenter(new THREE.Vector3());
    this.span = Math.max(box.getSize(point).length(), 10 * this.limits.hard_m);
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

  addMovingParts() {
    const onTop = { depthTest: false }, { hard_m, vertical_m } = this.limits;
    this.strokes = {
      planned: new Strokes(2, { dash: 0.008 }),
      replaced: new Strokes(2, { dash: 0.002 }),
      flown: new Strokes(3),
      // In a canyon, towers would hide a whole flight, so a fainter line shows through them.
      hidden: new Strokes(2, { depthFunc: THREE.GreaterDepth, opacity: 0.35 }),
      drops: new Strokes(1, { opacity: 0.5 }),
      casing: new Strokes(8, { ...onTop, order: 4 }),
      followedPlan: new Strokes(4, { ...onTop, order: 5, dash: 0.008 }),
      followed: new Strokes(5, { ...onTop, order: 5 }),
      links: new Strokes(2, { ...onTop, order: 6 }),
      claims: new Strokes(11, { ...onTop, order: 6, opacity: 0.5 }),
    };
    this.marks = {
      shadows: new Marks(6, DISC, { opacity: 0.45, depthTest: true }),
      halos: new Marks(14, DISC),
      uavs: new Marks(10, DISC),
      intruders: new Marks(18, DIAMOND),
      perceived: new Marks(22, RING),
      failures: new Marks(20, CROSS),
    };
    Object.values(this.marks).forEach((marks, order) => (marks.renderOrder += order));
    const shape = vertical_m ? new THREE.CylinderGeometry(hard_m / 2, hard_m / 2, vertical_m, 16).rotateX(Math.PI / 2) : new THREE.SphereGeometry(hard_m / 2, 14, 10);
    this.bubbles = new THREE.InstancedMesh(shape, new THREE.MeshLambertMaterial({ transparent: true, opacity: 0.3, depthWrite: false }), MOST_BUBBLES);
    this.bubbles.setColorAt(0, WHITE);
    Object.assign(this.bubbles, { frustumCulled: false, renderOrder: 3 });
    this.scene.add(...Object.values(this.strokes), ...Object.values(this.marks), this.bubbles);
  }

  seeThrough(isClear) {
    for (const { material, userData } of this.solids) {
      material.opacity = Math.min(userData.opacity, isClear ? 0.25 : 1);
      material.depthWrite = material.opacity === 1;
    }
  }

  overview() {
    this.camera.frameOn(this.centre.clone().setZ(this.ground.zAt(this.centre)), 1.12 * this.span);
  }

  /** From nearly above, so that the walls of a canyon do not hide it. */
  closeUp(point) {
    this.camera.frameOn(point, Math.min(20 * this.limits.hard_m, this.span), new THREE.Vector3(0.1, -0.3, 0.95));
  }

  /** Bring the zones of this name into view. */
  showZone(name) {
    this.updateZones();
    const box = this.zones.filter((zone) => zone.name === name).reduce((all, { box }) => all.union(box), new THREE.Box3());
    if (!box.isEmpty()) this.camera.frameOn(box.getCenter(new THREE.Vector3()), 2.5 * box.getSize(new THREE.Vector3()).length());
  }

  updateZones() {
    if (this.shownZones === this.recording.zones) return;
    this.shownZones = this.recording.zones;
    for (const { mesh } of this.zones) mesh.removeFromParent().geometry.dispose();
    this.zones = this.shownZones.map((zone) => {
      const mesh = solid(zone), box = new THREE.Box3().setFromObject(mesh);
      const text = [zone.name, zone.heights, zone.hours].filter(Boolean).join(", ");
      this.scene.add(mesh);
      // Its top may be far above the flights, and out of view.
      const place = box.getCenter(new THREE.Vector3()).setZ(THREE.MathUtils.clamp(this.highest, box.min.z, box.max.z));
      return { ...zone, mesh, box, label: { kind: "zone", text, place } };
    });
  }

  /** `claims` lists an aircraft, a place and a tip for each claim that is to be shown. */
  draw(time, followed, claims) {
    const { flights, intruders, events } = this.recording, { camera } = this;
    const [uavs, strangers] = [flights, intruders].map((all) => all.filter((own) => isAirborne(own, time)).map((own) => sampleAt(own, time)));
    if (followed) camera.centreOn(sampleAt(followed, time).place);
    camera.settle(this.ground.zAt(camera.position) + EYE_HARDS * this.limits.hard_m, this.span);
    this.updateZones();
    for (const zone of this.zones) zone.mesh.visible = isClosed(zone, time);
    this.drawRoutes(time, flights.length > MOST_TRACKED ? uavs.map(({ aircraft }) => aircraft) : flights, followed);
    this.drawAircraft(uavs, strangers);
    this.strokes.claims.show(claims.map(({ aircraft, place, tip }) => [[...place, ...tip], aircraft.ink]));
    this.marks.perceived.show(claims.slice(1).map(({ aircraft, place }) => [place, aircraft.ink]));
    const failures = events.filter((event) => event.isFailure && event.time <= time + ROUNDING_S)
      .map(({ what, flight, partner, place }) => ({ kind: "failure", text: `${what}: ${[flight, partner].filter(Boolean).join(", ")}`, place: new THREE.Vector3(...place) }));
    this.marks.failures.show(failures.map(({ place }) => [place, this.hardInk]));
    for (const { material, dash } of Object.values(this.strokes)) material.dashSize = material.gapSize = dash * camera.distance;
    this.renderer.render(this.scene, camera);

    const named = [...uavs.filter(({ aircraft }) => aircraft === followed || uavs.length <= MOST_NAMED), ...strangers.slice(0, MOST_NAMED)];
    const isSparse = byId("names").clientWidth > 600;
    showLabels(byId("names"), camera, [
      ...named.map(({ aircraft, place, height }) => {
        const text = aircraft.id + (isSparse || aircraft === followed ? `, ${this.metres(Math.max(height, 0))} above ground` : "");
        return { kind: "aircraft", text, place, ink: aircraft.ink, isNeeded: true };
      }),
      ...failures.map((label) => ({ ...label, isNeeded: failures.length <= MOST_NAMED })),
      ...this.zones.filter(({ mesh }) => mesh.visible).map(({ label }, index) => ({ ...label, isNeeded: index < 3 })),
      ...this.names,
    ]);
  }

  drawRoutes(time, flights, followed) {
    const { strokes } = this, isCrowded = this.recording.flights.length > MOST_TRACKED;
    const routesOf = ({ routes }) => routes.filter(({ since }) => since <= time + ROUNDING_S);
    const planned = (flight) => routesOf(flight).slice(-1).map(({ points }) => [points, flight.ink]);
    const replaced = (flight) => routesOf(flight).slice(0, -1).map(({ points }) => [points, GREY]);
    const flown = (flight) => {
      if (!(flight.track[0] <= time)) return [];
      const past = flight.track.slice(0, sampleBefore(flight.track, time) + TRACK_STRIDE);
      return [[[...past, time, 0, ...sampleAt(flight, time).place], flight.ink, TRACK_STRIDE]];
    };
    const others = flights.filter((flight) => flight !== followed), own = followed ? [followed] : [];
    const tracks = isCrowded ? [] : others.flatMap(flown);
    // Of a great many routes, an even sample shows the flows as well, and far faster.
    const every = 2 ** Math.max(Math.ceil(Math.log2(others.length / MOST_BUBBLES)), 0);
    strokes.planned.show(others.filter(({ uav }) => uav % every === 0).flatMap(planned));
    strokes.replaced.show((isCrowded ? own : flights).flatMap(replaced));
    strokes.flown.show(tracks);
    strokes.hidden.show(tracks);
    strokes.planned.material.opacity = followed || isCrowded ? 0.45 : 0.8;
    strokes.flown.material.opacity = followed ? 0.5 : 1;
    strokes.followedPlan.show(own.flatMap(planned));
    strokes.followed.show(own.flatMap(flown));
    strokes.casing.show([...own.flatMap(planned), ...own.flatMap(flown)].map(([points, , stride]) => [points, WHITE, stride]));
  }

  drawAircraft(uavs, strangers) {
    const all = [...uavs, ...strangers], inked = ({ place, aircraft }) => [place, aircraft.ink], matrix = new THREE.Matrix4();
    const below = all.map(({ place }) => place.clone().setZ(Math.min(this.ground.zAt(place) + this.limits.hard_m / 16, place.z)));
    this.marks.halos.show(uavs.map(({ place }) => [place, WHITE]));
    this.marks.uavs.show(uavs.map(inked));
    this.marks.intruders.show(strangers.map(inked));
    this.marks.shadows.show(below.map((place) => [place, BLACK]));
    const { target } = this.camera.orbit, away = ({ place }) => place.distanceToSquared(target);
    const nearest = all.map((own, index) => ({ ...own, foot: below[index], away: away(own) })).sort((a, b) => a.away - b.away).slice(0, MOST_BUBBLES);
    this.strokes.drops.show(nearest.map(({ place, foot, aircraft }) => [[...place, ...foot], aircraft.ink]));
    // From afar, a bubble is hidden by its dot.
    this.bubbles.count = this.camera.distance < 150 * this.limits.hard_m ? nearest.length : 0;
    nearest.forEach(({ place, aircraft }, slot) => {
      this.bubbles.setMatrixAt(slot, matrix.setPosition(place));
      this.bubbles.setColorAt(slot, aircraft.ink);
    });
    this.bubbles.instanceMatrix.needsUpdate = this.bubbles.instanceColor.needsUpdate = true;
    this.strokes.links.show(this.links(all));
  }

  /** Return a path for each pair within the soft separation, found by a sweep from west to east. */
  links(all) {
    const { soft_m, hard_m, vertical_m } = this.limits, places = all.map(({ place }) => place).sort((a, b) => a.x - b.x), links = [];
    places.forEach((a, index) => {
      for (let next = index + 1; next < places.length && places[next].x - a.x < soft_m; next++) {
        const b = places[next];
        const apart = vertical_m ? Math.max(Math.hypot(a.x - b.x, a.y - b.y), (Math.abs(a.z - b.z) * hard_m) / vertical_m) : a.distanceTo(b);
        if (apart < soft_m) links.push([[...a, ...b], apart < hard_m ? this.hardInk : this.softInk]);
      }
    });
    return links;
  }

  /** A length in words, as finely as suits the scene's scale. */
  metres(value) {
    return `${(Math.round(100 * value) / 100 + 0).toFixed(this.limits.hard_m < 2 ? 2 : 0)} m`;
  }

  get description() {
    return this.camera.description + (this.square ? ` · squares of ${this.square} m` : "");
  }
}
