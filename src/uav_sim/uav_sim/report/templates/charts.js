// Charts over time. Each has a line at the replay's time, which a click moves.
const SHADE = "#8a7f6655";

class TimeChart {
  /** `lines` are uPlot's series. `seek` is called with the time that is clicked. */
  constructor(holder, recording, lines, { height = 150, range, seek, axis = {} }) {
    const hasClock = recording.scene.day_second != null;
    const tick = (time, step) => (hasClock && step >= 1 ? recording.moment(time).slice(0, step % 60 ? 8 : 5) : `${+time.toFixed(2)} s`);
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 86400, 864000];
    const value = (_, own) => (own == null ? "–" : own.toFixed(Number.isInteger(own) ? 0 : 2));
    this.plot = new uPlot({
      width: holder.clientWidth || 300,
      height,
      scales: { x: { time: false }, y: range ? { range } : {} },
      axes: [{ space: 75, size: 28, incrs: steps, values: (_, times, __, ___, step) => times.map((time) => tick(time, step)) }, { size: 46, space: 22, ...axis }],
      series: [{ label: "time", value: (_, time) => (time == null ? "–" : recording.moment(time)) }, ...lines.map((line) => ({ width: 2, points: { show: false }, value, ...line }))],
      cursor: { drag: { x: false }, y: false },
    }, [[], ...lines.map(() => [])], holder);
    this.cursor = this.plot.over.appendChild(element("div", { className: "now" }));
    this.plot.over.onclick = ({ offsetX }) => seek(this.plot.posToVal(offsetX, "x"));
    new ResizeObserver(() => holder.clientWidth && this.plot.setSize({ width: holder.clientWidth, height })).observe(holder);
  }

  show(times, ...columns) {
    this.times = times;
    this.plot.setData([times, ...columns]);
  }

  /** Move the line, and let the legend give the values there. */
  mark(time) {
    const { times = [], plot } = this, share = (time - times[0]) / (times.at(-1) - times[0]);
    this.cursor.hidden = !(share >= 0 && share <= 1);
    this.cursor.style.left = `${100 * share}%`;
    if (times.length) plot.setLegend({ idx: this.cursor.hidden ? null : lastUpTo(times.length, (index) => times[index], time + ROUNDING_S) });
  }
}

/** The least separation, and beside it the followed flight's heights or else the number in the air. */
class Plots {
  constructor(recording, seek) {
    const { limits, colours, intruders, origin_amsl_m } = recording.scene, [blue, orange] = colours.uavs;
    this.recording = recording;
    const limit = (name, stroke, dash) => ({ label: `${name} limit`, stroke, dash, width: 1 });
    const lines = [{ label: "between UAVs", stroke: blue }, ...(intruders.length ? [{ label: "to an intruder", stroke: orange }] : [])];
    this.separation = new TimeChart(byId("separation"), recording, [...lines, limit("soft", "grey", [2, 3]), limit("hard", colours.hard, [6, 3])], { range: [0, 4 * limits.soft_m], seek });
    const fromZero = (_, __, most) => [0, 1.05 * most || 1];
    this.count = new TimeChart(byId("count"), recording, [{ label: "airborne", stroke: blue, fill: `${blue}22` }], { range: fromZero, seek, axis: { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000] } });
    const hills = origin_amsl_m == null ? [] : [{ label: "above sea level", stroke: blue }, { label: "the ground", stroke: "#8a7f66", fill: SHADE, width: 1 }];
    // Over hills, the height above the ground is the gap between the lines, and only the legend has it.
    const above = hills.length ? { label: "above the ground", scale: "gap", paths: () => null } : { label: "above the ground", stroke: blue, fill: `${blue}22` };
    this.profile = new TimeChart(byId("profile"), recording, [above, ...hills], { range: hills.length ? undefined : fromZero, seek });
  }

  draw(time, followed) {
    const { version, series: { times, separations, intruder_distances, airborne }, scene: { limits, intruders } } = this.recording;
    if (version !== this.version) {
      const level = (value) => times.map(() => value);
      this.separation.show([...times], separations, ...(intruders.length ? [intruder_distances] : []), level(limits.soft_m), level(limits.hard_m));
      this.count.show([...times], airborne);
    }
    if (followed && (followed !== this.followed || version !== this.version)) this.showProfile(followed);
    byId("count").hidden = !(byId("profile").hidden = !followed);
    Object.assign(this, { version, followed });
    for (const chart of [this.separation, followed ? this.profile : this.count]) chart.mark(time);
  }

  showProfile(flight) {
    const { origin_amsl_m, step_s } = this.recording.scene, first = flight.track[0], last = flight.track.at(-TRACK_STRIDE);
    const count = flight.track.length && Math.min(Math.round((last - first) / step_s), 5000) + 1;
    const times = Array.from({ length: count }, (_, index) => first + ((last - first) * index) / Math.max(count - 1, 1));
    const samples = times.map((time) => sampleAt(flight, time));
    const hills = origin_amsl_m == null ? [] : [0, 1].map((drop) => samples.map(({ place, height }) => place.z + origin_amsl_m - drop * height));
    byId("profiled").textContent = flight.id;
    this.profile.show(times, samples.map(({ height }) => height), ...hills);
  }
}
