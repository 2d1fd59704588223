// Asks the server for the parts that the page lacks. However late or slow it is, it gets them all.
const POLL_MS = 250;
const PART_S = 1.25; // what has come is played out over this time, by when the next part is due
const MOST_LIVE_EVENTS = 4000;
const recording = new Recording(scene);
let player = null, received = 0;

/** Play on at the pace that reaches the recording's end as the next part comes. */
function keepUp() {
  Object.assign(player, { livePace: (recording.end - player.time) / PART_S, drawnAt: performance.now() });
}

function goLive() {
  player.play(false);
  player.seek(recording.end);
  keepUp();
}

/** Of too many events, let the older half go, but for the faults. */
function forgetOldEvents() {
  const { events } = recording;
  if (events.filter(({ isFault }) => !isFault).length <= MOST_LIVE_EVENTS) return;
  const kept = events.filter(({ isFault }, index) => isFault || index >= events.length - MOST_LIVE_EVENTS / 2);
  events.splice(0, events.length, ...kept);
  for (const event of kept) player.listed.add(event);
  player.table.replaceData(kept);
}

while (!recording.isWhole) {
  const answer = await fetch(`parts?run=${byId("status").dataset.run}&from=${received}`).then((own) => own.json()).catch(() => null);
  if (!answer) break;
  for (const part of answer.parts) recording.add(part);
  received += answer.parts.length;
  if (received < answer.count) continue;
  if (received && !player) {
    player = new Player(recording);
    byId("live").onclick = goLive;
    goLive();
  } else if (answer.parts.length) {
    forgetOldEvents();
    player.refresh();
    if (player.livePace != null) keepUp();
  }
  byId("status").textContent = `Live, at ${recording.moment(recording.end)}. This page only watches.`;
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
byId("status").textContent = `${recording.isWhole ? "The run has ended" : "The run has stopped, or cannot be reached"}. What came can still be replayed here, and report.html in its folder has all of it.`;
