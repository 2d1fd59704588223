// A run's table of flights, and the summary's ways into the replay.
const flightRows = await unpacked(byId("flight-rows").textContent);
for (const flight of flightRows) {
  const notes = [flight.late && "late", flight.overlong && "overlong"].filter(Boolean);
  flight.isBad = notes.length > 0 || (flight.outcome !== "arrived" && !flight.cancelled_on_request);
  flight.ending = [flight.outcome.replaceAll("_", " ") + (flight.cancelled_on_request ? " on request" : ""), ...[flight.diverted_because, flight.grounded_because].filter(Boolean).map((why) => `because ${why}`), ...notes].join(", ");
}
const moment = (time) => recording.moment(time), fixed = (digits) => (value) => value.toFixed(digits);
sortableTable("flights", flightRows, [
  buttonColumn("Replay", ({ row }) => player.showFlight(row)),
  textColumn("Flight", "id"),
  textColumn("From", "from"),
  textColumn("To", "to"),
  textColumn("Outcome", "ending", ({ isBad }) => isBad),
  { ...numberColumn("Delay (s)", "waited_s", fixed(1)), headerSortStartingDir: "desc", headerFilter: "number", headerFilterFunc: ">=", headerFilterPlaceholder: "at least" },
  textColumn("Mostly for", "cause"),
  numberColumn("Scheduled", "scheduled_s", moment),
  numberColumn("Departed", "departed_s", moment),
  numberColumn("Ended", "ended_s", moment),
  numberColumn("Flown (m)", "distance_m", fixed(0)),
  ...(flightRows.some(({ vehicle }) => vehicle) ? [
    textColumn("Vehicle", "vehicle"),
    numberColumn("Energy (Wh)", "energy_wh", fixed(1)),
    numberColumn("Battery left", "battery_left", (share) => `${Math.round(100 * share)}%`),
  ] : []),
  numberColumn("Shield acted (s)", "shielded_s", fixed(1)),
  numberColumn("Unmapped ground (m)", "unmapped_m", fixed(0)),
  numberColumn("Estimated roof (m)", "nearest_estimated_m", fixed(1)),
]);
for (const button of document.querySelectorAll("[data-flight]")) button.onclick = () => player.showFlight(Number(button.dataset.flight));
byId("print").onclick = () => print();
