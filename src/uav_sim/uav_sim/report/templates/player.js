// The replay's clock and controls.
const MOST_NAMED = 16;
const byId = (id) => document.getElementById(id);

async function unpacked(base64) {
  const bytes = await fetch(`data:application/gzip;base64,${base64}`);
  return new Response(bytes.body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Return the last of `count` rising values that is not past `limit`, or the first. */
function lastUpTo(count, valueAt, limit) {
  let [low, high] = [0, count];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    [low, high] = valueAt(middle) <= limit ? [middle, high] : [low, middle];
  }
  return low;
}

/** Return a UAV's place, and its height above the ground. Outside its track's times, it is at the nearer end. */
function sampleAt(track, time) {
  const from = TRACK_STRIDE * lastUpTo(track.length / TRACK_STRIDE, (sample) => track[TRACK_STRIDE * sample], time);
  const to = Math.min(from + TRACK_STRIDE, track.length - TRACK_STRIDE);
  const share = to === from ? 0 : Math.max((time - track[from]) / (track[to] - track[from]), 0);
  const [height, ...place] = [1, 2, 3, 4].map((column) => THREE.MathUtils.lerp(track[from + column], track[to + column], share));
  return { height, place: new THREE.Vector3(...place) };
}

const data = await unpacked(byId("scene").textContent);
const end = data.times.at(-1) ?? 0, eventRows = [...document.querySelectorAll("#events [data-time]")];
const state = { time: 0, isPlaying: false, event: -1, frame: 0, drawnAt: 0 };
const view = new View(byId("stage"), data, redraw);

function redraw() {
  state.frame ||= requestAnimationFrame(frame);
}

function airborneAt(time) {
  return data.flights.flatMap(({ track }, uav) => (track[0] <= time && time <= track.at(-TRACK_STRIDE) ? [{ uav, ...sampleAt(track, time) }] : []));
}

function advance(seconds) {
  state.time = Math.min(state.time + seconds, end);
  // An empty sky is skipped.
  const starts = data.flights.filter(({ track }) => track.at(-TRACK_STRIDE) >= state.time).map(({ track }) => track[0]);
  state.time = Math.max(state.time, Math.min(end, ...starts));
  if (state.time === end) play(false);
}

function frame(now) {
  state.frame = 0;
  if (state.isPlaying) {
    advance((Math.min(Math.max(now - state.drawnAt, 0), 500) / 1000) * byId("speed").value);
    redraw();
  }
  state.drawnAt = now;
  const { time } = state, airborne = airborneAt(time), followed = Number(byId("follow").value);
  const track = data.flights[followed]?.track;
  if (track?.length) view.centreOn(sampleAt(track, time).place);
  view.draw(airborne);
  showNames(airborne.filter(({ uav }) => uav === followed || airborne.length <= MOST_NAMED));
  showReadout(airborne.length, airborne.find(({ uav }) => uav === followed));
  const { x: [left, right], t: [first, last] } = data.plot;
  byId("cursor").style.left = `${100 * THREE.MathUtils.mapLinear(time, first, last, left, right)}%`;
  byId("time").value = time;
  byId("scale").textContent = `${view.scaleText} · facing ${view.facingDegrees}° from north`;
}

function showNames(named) {
  byId("names").replaceChildren(...named.flatMap(({ uav, place, height }) => {
    const label = document.createElement("span"), where = view.onStage(place);
    label.textContent = `${data.flights[uav].id}, ${Math.max(height, 0).toFixed(0)} m above ground`;
    Object.assign(label.style, where, { borderLeft: `3px solid ${view.inks[uav].getStyle()}` });
    return where ? [label] : [];
  }));
  unstack([...byId("names").children]);
}

/** Move each label below any that it would hide, as happens at every conflict. */
function unstack(labels) {
  const placed = [];
  for (const label of labels.sort((a, b) => a.offsetTop - b.offsetTop)) {
    const { left, right, top } = label.getBoundingClientRect();
    const beside = placed.filter((box) => box.left < right && left < box.right);
    label.style.marginTop = `${Math.max(0, ...beside.map((box) => box.bottom - top))}px`;
    placed.push(label.getBoundingClientRect());
  }
}

function showReadout(airborne, followed) {
  const least = data.separations[lastUpTo(data.times.length, (step) => data.times[step], state.time + 1e-6)];
  byId("readout").textContent = [
    `t = ${state.time.toFixed(1)} s`,
    `${airborne} airborne`,
    least == null ? "" : `least separation ${least.toFixed(2)} m`,
    eventRows[state.event]?.querySelector(".what").textContent,
    followed && data.origin_amsl_m != null ? `${(followed.place.z + data.origin_amsl_m).toFixed(0)} m above sea level` : "",
  ].filter(Boolean).join(" · ");
}

function seek(time, event = -1) {
  eventRows[state.event]?.removeAttribute("aria-current");
  eventRows[event]?.setAttribute("aria-current", "true");
  Object.assign(state, { time: THREE.MathUtils.clamp(time, 0, end), event });
  redraw();
}

function play(isPlaying) {
  if (isPlaying) seek(state.time < end ? state.time : 0);
  Object.assign(state, { isPlaying, drawnAt: performance.now() });
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

function follow(uav) {
  byId("follow").value = uav;
  const track = data.flights[uav]?.track;
  if (track?.length) view.closeUp(sampleAt(track, state.time).place);
  redraw();
}

function showEvent(event) {
  if (!eventRows[event]) return;
  play(false);
  seek(Number(eventRows[event].dataset.time), event);
  follow(eventRows[event].dataset.uav);
  byId("stage").scrollIntoView({ block: "nearest" });
}

byId("time").max = end;
byId("time").oninput = ({ target }) => seek(Number(target.value));
byId("play").onclick = () => play(!state.isPlaying);
byId("follow").onchange = ({ target }) => follow(target.value);
byId("next").onclick = () => showEvent(state.event < 0 ? eventRows.findIndex((row) => row.dataset.time >= state.time) : state.event + 1);
byId("previous").onclick = () => showEvent(state.event < 0 ? eventRows.findLastIndex((row) => row.dataset.time < state.time) : state.event - 1);
eventRows.forEach((row, event) => (row.querySelector("button").onclick = () => showEvent(event)));
byId("overview").onclick = () => {
  follow(-1);
  view.overview();
};
byId("through").onchange = ({ target }) => {
  view.seeThrough(target.checked);
  redraw();
};
byId("plots").onclick = ({ clientX, currentTarget }) => {
  const box = currentTarget.getBoundingClientRect();
  seek(THREE.MathUtils.mapLinear((clientX - box.left) / box.width, ...data.plot.x, ...data.plot.t));
};
view.overview();
redraw();
