// What the scripts of all pages share.
const byId = (id) => document.getElementById(id);

/** Read what `packed` in pages.py wrote. */
async function unpacked(base64) {
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Make an element. Strings among its children become text, so users' names are safe there. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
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

/** Make a table that sorts and filters, and draws only the rows in view. */
function sortableTable(id, data, columns, options = {}) {
  const columnDefaults = { resizable: false, headerWordWrap: true, vertAlign: "middle" };
  return new Tabulator(byId(id), { data, columns, columnDefaults, height: data.length > 9 ? 400 : false, maxHeight: 400, layout: "fitDataFill", placeholder: "None.", ...options });
}

/** `words` gives a row's text. Tabulator would take a plain string for HTML. */
function shownAs(words, isBad = () => false) {
  return (cell) => element("span", { className: isBad(cell.getData()) ? "bad" : "" }, words(cell.getData()) ?? "–");
}

function textColumn(title, field, isBad) {
  const formatter = shownAs((row) => row[field] || null, isBad);
  return { title, field, formatter, sorter: "alphanum", headerFilter: "input", headerFilterPlaceholder: "filter", minWidth: 80, maxWidth: 460 };
}

function numberColumn(title, field, words) {
  const formatter = shownAs((row) => (row[field] == null ? null : words(row[field])));
  return { title, field, formatter, sorter: "number", sorterParams: { alignEmptyValues: "bottom" }, hozAlign: "right", width: Math.max(100, 52 + 9 * Math.max(...title.split(" ").map((word) => word.length))) };
}

function buttonColumn(words, press) {
  return { headerSort: false, formatter: (cell) => element("button", { onclick: ({ target }) => press(cell.getData(), target) }, words) };
}
