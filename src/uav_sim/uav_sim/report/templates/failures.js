// An evaluation's table of failed episodes, each with the command that replays it.
const failures = await unpacked(byId("failure-rows").textContent);

async function copy({ command }, button) {
  byId("command").hidden = false;
  byId("command").textContent = command;
  getSelection().selectAllChildren(byId("command"));
  button.textContent = await navigator.clipboard.writeText(command).then(() => "Copied", () => "See below");
}

sortableTable("failures", failures, [
  { ...buttonColumn("Copy", copy), title: "Command", width: 96 },
  { headerSort: false, formatter: (cell) => (cell.getData().page ? element("a", { href: cell.getData().page }, "replay") : ""), width: 70 },
  textColumn("Failure", "what", () => true),
  textColumn("Case", "case"),
  textColumn("Variant", "variant"),
  numberColumn("Episode", "episode", String),
]);
