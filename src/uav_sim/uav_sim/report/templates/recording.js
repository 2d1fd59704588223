// What is known of the episode so far, joined from the parts that timeline.py makes.
const TRACK_STRIDE = 5; // t, the height above the ground, x, y and z
const ROUNDING_S = 1e-6;

class Recording {
  constructor(scene) {
    Object.assign(this, { scene, end: 0, isWhole: false, version: 0, flights: [], events: [], zones: [] });
    this.series = { times: [], separations: [], intruder_distances: [], airborne: [] };
    const ink = new THREE.Color(scene.colours.intruder);
    this.intruders = scene.intruders.map(({ id, track }) => ({ id: `${id} (intruder)`, track, ink, isIntruder: true }));
  }

  add(part) {
    const { flights, scene: { colours, fault_severity } } = this;
    for (const flight of part.flights) {
      const ink = new THREE.Color(colours.uavs[flights.length % colours.uavs.length]);
      flights.push({ ...flight, ink, uav: flights.length, track: [], routes: [] });
    }
    for (const [uav, departed] of part.departures) flights[uav].departed = departed;
    for (const [uav, ended, outcome] of part.endings) Object.assign(flights[uav], { ended, outcome });
    for (const [uav, samples] of part.samples) for (const value of samples) flights[uav].track.push(value);
    for (const [uav, since, points] of part.routes) flights[uav].routes.push({ since, points });
    for (const [name, values] of Object.entries(this.series)) for (const value of part[name]) values.push(value);
    for (const event of part.events) {
      const [flight, partner] = [event.uav, event.other].map((number) => this.aircraft(number)?.id ?? "");
      const isFault = event.severity >= fault_severity, isFailure = event.severity > fault_severity;
      this.events.push(Object.assign(event, { flight, partner, isFault, isFailure }));
    }
    if (part.events.length) this.events.sort((a, b) => a.time - b.time);
    Object.assign(this, { end: part.end, isWhole: part.is_last, zones: part.zones ?? this.zones, version: this.version + 1 });
  }

  /** Return the flight or the intruder that has this number, if any. */
  aircraft(number) {
    return this.intruders[number - this.scene.first_intruder] ?? this.flights[number];
  }

  /** Return the value of one of the series at a time. */
  valueAt(name, time) {
    const { times } = this.series;
    return this.series[name][lastUpTo(times.length, (step) => times[step], time + ROUNDING_S)];
  }

  /** Return a time on the timetable's clock, or in seconds if there is none. */
  moment(time) {
    if (this.scene.day_second == null) return `${time.toFixed(1)} s`;
    const second = this.scene.day_second + Math.round(time), day = Math.floor(second / 86400);
    return new Date(1000 * second).toISOString().slice(11, 19) + (day > 0 ? ` (day ${day + 1})` : "");
  }
}

function isAirborne({ track }, time) {
  return track[0] <= time + ROUNDING_S && time - ROUNDING_S <= track[track.length - TRACK_STRIDE];
}

function isClosed(zone, time) {
  return zone.closed.some(([from, until]) => from <= time + ROUNDING_S && time + ROUNDING_S < until);
}

/** Return the index in a track of the last sample that is not after a time. */
function sampleBefore(track, time) {
  return TRACK_STRIDE * lastUpTo(track.length / TRACK_STRIDE, (sample) => track[TRACK_STRIDE * sample], time);
}

/** Return an aircraft's place, and its height above the ground. Outside its track's times, it is at the nearer end. */
function sampleAt(aircraft, time) {
  const { track, start } = aircraft;
  if (!track.length) return { aircraft, height: null, place: new THREE.Vector3(...start) };
  const from = sampleBefore(track, time), to = Math.min(from + TRACK_STRIDE, track.length - TRACK_STRIDE);
  const share = to === from ? 0 : Math.max((time - track[from]) / (track[to] - track[from]), 0);
  const at = (column) => THREE.MathUtils.lerp(track[from + column], track[to + column], share);
  return { aircraft, height: at(1), place: new THREE.Vector3(at(2), at(3), at(4)) };
}
