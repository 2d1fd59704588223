// Why an event happened: what a UAV perceived, claimed and did around it, from evidence.py.
const AXES = ["east", "north", "up"];

/** Undo `_rises`: each field becomes a list of columns, with a value for each frame. */
function framesOf(evidence) {
  const summed = (rises, scale, total = 0) => rises.map((rise) => (total += rise) / scale);
  return Object.fromEntries(Object.entries(evidence).map(([name, [scale, columns]]) => [name, columns.map((rises) => summed(rises, scale))]));
}

class Why {
  constructor(recording, seek, redraw) {
    Object.assign(this, { recording, redraw, witnesses: [] });
    const { uavs: [blue, orange] } = recording.scene.colours;
    const lines = [
      { label: "shield acts", fill: "#e69f0033", width: 0, fillTo: -1.1, paths: uPlot.paths.stepped({ align: 1 }), value: (_, own) => (own == null ? "–" : own > 0 ? "yes" : "no") },
      { label: "reference", stroke: "#777777", dash: [4, 3] },
      { label: "wanted", stroke: orange, width: 4 },
      { label: "executed", stroke: blue },
    ];
    this.charts = AXES.map((axis) => new TimeChart(byId(`action-${axis}`), recording, lines, { height: 120, range: [-1.1, 1.1], seek }));
    byId("witness").onchange = () => this.showWitness();
  }

  async open(event) {
    Object.assign(this, { event, frames: null });
    const witnesses = event?.evidence ? (await unpacked(event.evidence)).map(framesOf) : [];
    if (event !== this.event) return;
    this.witnesses = witnesses;
    byId("why").hidden = !event;
    if (!event) return;
    const { recording } = this, who = [event.flight, event.partner].filter(Boolean).join(" and ");
    byId("what").textContent = `${recording.moment(event.time)}${who && `, ${who}`}: ${event.what}`;
    byId("evidence").hidden = !(byId("no-evidence").hidden = witnesses.length > 0);
    byId("witness").replaceChildren(...witnesses.map(({ uav }, index) => new Option(recording.aircraft(uav[0][0]).id, index)));
    if (witnesses.length) this.showWitness();
  }

  showWitness() {
    const frames = (this.frames = this.witnesses[byId("witness").value]);
    this.times = frames.step[0].map((step) => step * this.recording.scene.step_s);
    const shielded = frames.shield[0].map((reason) => (reason ? 1.1 : -1.1));
    this.charts.forEach((chart, axis) => chart.show(this.times, shielded, ...["reference", "wanted", "executed"].map((name) => frames[`${name}_action`][axis])));
    this.redraw();
  }

  /** Show the frame at a time, and return its claims: the UAV's own, and then those that it perceived. */
  draw(time) {
    const { frames, times, recording } = this, { step_s, shield_words, has_shield } = recording.scene;
    if (!frames) return [];
    const frame = lastUpTo(times.length, (index) => times[index], time + ROUNDING_S), then = times[frame];
    const point = (name, slot) => new THREE.Vector3(...[0, 1, 2].map((axis) => frames[name][3 * slot + axis][frame]));
    const claims = frames.uav.flatMap((numbers, slot) => {
      const aircraft = recording.aircraft(numbers[frame]);
      return aircraft ? [{ aircraft, place: point("from_m", slot), tip: point("tip_m", slot), age: frames.age_steps[slot][frame] * step_s }] : [];
    });
    const concerned = recording.aircraft(frames.shield_neighbour[0][frame]), reason = frames.shield[0][frame];
    const deed = has_shield || reason ? shield_words[reason] + (reason && concerned ? `, because of ${concerned.id}` : "") : "was off";
    byId("reason").textContent = `At t = ${then.toFixed(2)} s the shield ${deed}.`;
    byId("perceived").replaceChildren(...claims.map(({ aircraft, place, tip, age }, slot) => {
      const lengths = [slot ? place.distanceTo(claims[0].place) : null, place.distanceTo(sampleAt(aircraft, then).place), place.distanceTo(tip)];
      const cells = [...lengths.map((own) => own?.toFixed(recording.scene.limits.hard_m < 2 ? 2 : 1)), slot ? age.toFixed(1) : null].map((words) => element("td", {}, words ?? "–"));
      return element("tr", {}, element("td", { className: "text" }, aircraft.id + (slot ? "" : " (itself)")), ...cells);
    }));
    for (const chart of this.charts) chart.mark(then);
    return Math.abs(time - then) < 1.5 * step_s ? claims : [];
  }
}
