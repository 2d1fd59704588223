// The player: its clock, its controls, its readout and its table of events.
const LEAD_IN_S = 3; // a page with a failure opens this long before it

class Player {
  constructor(recording) {
    Object.assign(this, { recording, time: 0, isPlaying: false, event: null, followed: null, request: 0, drawnAt: 0, listed: new WeakSet() });
    const redraw = () => this.redraw(), seek = (time) => this.seek(time);
    this.view = new View(byId("stage"), recording, redraw);
    this.plots = new Plots(recording, seek);
    this.why = new Why(recording, seek, redraw);
    this.table = this.eventTable();
    this.table.on("tableBuilt", () => (this.isTableBuilt = true));
    this.connectControls();
    this.view.overview();
    this.refresh();
  }

  connectControls() {
    const { events, flights } = this.recording;
    byId("time").oninput = ({ target }) => this.seek(Number(target.value));
    byId("play").onclick = () => this.play(!this.isPlaying);
    byId("follow").onchange = ({ target }) => this.follow(flights[target.value]);
    const isAtEvent = () => this.event?.time === this.time;
    byId("next").onclick = () => this.showEvent(isAtEvent() ? events[events.indexOf(this.event) + 1] : events.find(({ time }) => time >= this.time));
    byId("previous").onclick = () => this.showEvent(isAtEvent() ? events[events.indexOf(this.event) - 1] : events.findLast(({ time }) => time < this.time));
    byId("overview").onclick = () => {
      this.follow(null);
      this.view.overview();
    };
    byId("through").onchange = ({ target }) => {
      this.view.seeThrough(target.checked);
      this.redraw();
    };
    byId("close-why").onclick = () => this.select(null);
    byId("view").addEventListener("keydown", (key) => {
      const button = { " ": "play", Home: "overview" }[key.key];
      if (button) key.preventDefault(), byId(button).click();
    });
  }

  eventTable() {
    const { recording } = this, isFault = (event) => event.isFault;
    for (const event of recording.events) this.listed.add(event);
    const where = shownAs(({ place }) => place?.map((own) => this.view.metres(own).slice(0, -2)).join(", "));
    return sortableTable("events", [...recording.events], [
      buttonColumn("Show", (event) => this.showEvent(event)),
      { ...numberColumn("Time", "time", (time) => recording.moment(time)), width: undefined },
      textColumn("Event", "what", isFault),
      textColumn("Flight", "flight"),
      textColumn("With", "partner"),
      numberColumn("Least distance (m)", "distance", (own) => own.toFixed(2)),
      numberColumn("Lasted (s)", "lasted", (own) => (own ? own.toFixed(1) : null)),
      { title: "East, north, up (m)", formatter: where, headerSort: false, minWidth: 130 },
    ], { initialSort: [{ column: "time", dir: "asc" }] });
  }

  /** Take in what the recording has gained. */
  refresh() {
    const { flights, events, zones, end } = this.recording, list = byId("follow"), options = new DocumentFragment();
    for (const { id, uav } of flights.slice(list.length - 1)) options.append(new Option(id, uav));
    list.append(options);
    byId("time").max = end;
    const fresh = this.isTableBuilt ? events.filter((event) => !this.listed.has(event)) : [];
    for (const event of fresh) this.listed.add(event);
    if (fresh.length) this.table.addData(fresh);
    if (zones !== this.zones) {
      this.zones = zones;
      byId("zones").hidden = !zones.length;
      const cells = ({ name, heights, hours }) => [name, heights, hours || "always"].map((words) => element("td", { className: "text" }, words));
      byId("zone-rows").replaceChildren(...zones.map((zone) => element("tr", {}, ...cells(zone))));
    }
    this.redraw();
  }

  redraw() {
    this.request ||= requestAnimationFrame((now) => this.frame(now));
  }

  frame(now) {
    this.request = 0;
    const seconds = Math.max(now - this.drawnAt, 0) / 1000;
    if (this.livePace != null) this.time = Math.min(this.time + seconds * this.livePace, this.recording.end);
    if (this.isPlaying) this.advance(Math.min(seconds, 0.5) * byId("speed").value);
    if (this.isPlaying || (this.livePace && this.time < this.recording.end)) this.redraw();
    this.drawnAt = now;
    this.view.draw(this.time, this.followed, this.why.draw(this.time));
    this.plots.draw(this.time, this.followed);
    byId("time").value = this.time;
    byId("scale").textContent = this.view.description;
    byId("readout").textContent = this.readout().filter(Boolean).join(" · ");
    byId("live")?.setAttribute("aria-pressed", this.livePace != null);
  }

  advance(seconds) {
    const { flights, end, isWhole } = this.recording, time = Math.min(this.time + seconds, end);
    // An empty sky is skipped.
    const next = flights.reduce((first, { track }) => (track.at(-TRACK_STRIDE) >= time ? Math.min(first, track[0]) : first), end);
    this.time = Math.max(time, next);
    if (this.time === end && isWhole) this.play(false);
  }

  readout() {
    const { recording, time, event } = this, apart = (words, own) => own != null && `${words} ${own.toFixed(2)} m`;
    const isCurrent = event && time >= event.time - LEAD_IN_S - ROUNDING_S && time <= event.time + event.lasted + 1;
    return [
      recording.scene.day_second != null && recording.moment(time),
      `t = ${time.toFixed(1)} s`,
      `${recording.valueAt("airborne", time) ?? 0} airborne`,
      apart("nearest intruder", recording.valueAt("intruder_distances", time)),
      apart("least separation", recording.valueAt("separations", time)),
      isCurrent && event.what + (time < event.time - ROUNDING_S ? ` in ${(event.time - time).toFixed(1)} s` : ""),
      this.followed && this.status(this.followed),
    ];
  }

  /** Say when a flight will leave, how it ended, or how high it is above sea level. */
  status(flight) {
    const { recording, time } = this, { id, scheduled, departed, ended, outcome } = flight, { origin_amsl_m } = recording.scene;
    if (ended <= time + ROUNDING_S) return `${id}: ${outcome} at ${recording.moment(ended)}`;
    if (departed <= time + ROUNDING_S) return origin_amsl_m != null && `${this.view.metres(sampleAt(flight, time).place.z + origin_amsl_m)} above sea level`;
    const due = recording.moment(scheduled);
    if (departed == null) return `${id} is due at ${due}, and ${recording.isWhole ? "never leaves" : "has not left"}`;
    return `${id} leaves at ${recording.moment(departed)}` + (recording.moment(departed) === due ? "" : `, due at ${due}`);
  }

  seek(time) {
    Object.assign(this, { time: THREE.MathUtils.clamp(time, 0, this.recording.end), livePace: null });
    this.redraw();
  }

  play(isPlaying) {
    this.seek(isPlaying && this.time >= this.recording.end && this.recording.isWhole ? 0 : this.time);
    Object.assign(this, { isPlaying, drawnAt: performance.now() });
    byId("play").textContent = isPlaying ? "Pause" : "Play";
  }

  follow(flight) {
    this.followed = flight;
    byId("follow").value = flight?.uav ?? -1;
    if (flight) this.view.closeUp(sampleAt(flight, this.time).place);
    this.redraw();
  }

  select(event) {
    this.event = event;
    this.why.open(event);
    this.redraw();
  }

  /** Go to an event, or to some seconds before it. */
  goTo(event, before = 0) {
    const flight = this.recording.flights[event.uav];
    this.play(false);
    this.seek(event.time - before);
    this.follow(flight);
    this.select(event);
    if (event.zone != null) this.view.showZone(event.zone);
    // A new route shows only from further away.
    if (event.what.startsWith("rerouted")) this.view.camera.frameOn(sampleAt(flight, this.time).place, this.view.span);
  }

  showEvent(event) {
    if (!event) return;
    this.goTo(event);
    byId("stage").scrollIntoView({ block: "start" });
  }

  showFlight(uav) {
    const flight = this.recording.flights[uav];
    this.play(false);
    this.select(null);
    this.seek(flight.departed ?? flight.ended ?? flight.scheduled);
    this.follow(flight);
    byId("stage").scrollIntoView({ block: "start" });
  }

  /** Go to just before the first of the gravest faults, if there is any. */
  openAtFault() {
    const gravest = this.recording.events.reduce((worst, event) => (event.isFault && !(worst?.severity >= event.severity) ? event : worst), null);
    if (gravest) this.goTo(gravest, LEAD_IN_S);
  }
}
