// @ts-check
// Shows the results a page at a time. Text from a run enters the page only as text nodes.
"use strict";

/**
 * The types of table.go and example.go.
 * @typedef {{pictures?: string[], tables?: string[][][], note?: string}} Example
 * @typedef {{run: number, index: number, verdict: string, seconds: number, subproblems: number,
 *   name?: string, network?: string, property?: string, label?: number, predicted?: number, adversarial?: number,
 *   lower?: number, upper?: number, note?: string, file?: string, example?: Example}} Row
 * @typedef {{name: string, colour: string}} Run
 */
/** @typedef {{key: keyof Row, title: string, kind?: "number" | "text", show?: (row: Row) => Content}} Column */
/** @typedef {Node | string} Content */

const ROWS_PER_PAGE = 25;
const EXAMPLES_PER_PAGE = 12;

/** @type {(selector: string) => any} */
const find = (selector) => document.querySelector(selector);
/** @type {{runs: Run[], rows: Row[]}} */
const { runs, rows } = JSON.parse(find("#data").textContent);
const count = new Intl.NumberFormat("en").format;
const compareText = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(tag: string, properties: object, ...children: Content[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(seconds: number) => string} */
function duration(seconds) {
  return seconds < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`;
}

/**
 * Rounds a radius away from the truth, so that what is shown still holds.
 * @type {(value: number | undefined, direction: 1 | -1) => string}
 */
function radius(value, direction) {
  if (!value) return String(value);
  const near = Number(value.toPrecision(4));
  const step = 10 ** (Math.floor(Math.log10(value)) - 3);
  return String((near - value) * direction >= 0 ? near : Number((near + direction * step).toPrecision(4)));
}

/** @type {(row: Row) => HTMLElement} */
function runName(row) {
  const key = element("i", { className: "key run-key" });
  key.style.background = runs[row.run].colour;
  return element("span", {}, key, runs[row.run].name);
}

/** @type {(path?: string) => HTMLElement} */
const fileName = (path = "") => element("span", { title: path }, path.replace(/.*[\\/]/, ""));

/** @type {Column[]} */
const allColumns = [
  { key: "run", title: "Run", show: runName },
  { key: "index", title: "Index", kind: "number" },
  { key: "name", title: "Sample", kind: "text" },
  { key: "network", title: "Network", show: (row) => fileName(row.network) },
  { key: "property", title: "Property", show: (row) => fileName(row.property) },
  { key: "verdict", title: "Verdict", show: (row) => element("span", {}, element("i", { className: `key ${row.verdict}` }), row.verdict) },
  { key: "label", title: "Label", kind: "number" },
  { key: "predicted", title: "Predicted", kind: "number" },
  { key: "adversarial", title: "Adversarial", kind: "number" },
  { key: "lower", title: "Safe up to", kind: "number", show: (row) => radius(row.lower, -1) },
  { key: "upper", title: "Unsafe at", kind: "number", show: (row) => radius(row.upper, 1) },
  { key: "seconds", title: "Time", kind: "number", show: (row) => duration(row.seconds) },
  { key: "subproblems", title: "Subproblems", kind: "number", show: (row) => count(row.subproblems) },
  { key: "file", title: "Example", show: (row) => element("button", { onclick: () => showDetail(row) }, "view") },
  { key: "note", title: "Note", kind: "text" },
];
/** The columns in which the filtered rows have anything. */
let columns = allColumns;

/** @type {(row: Row) => HTMLElement} */
function tableRow(row) {
  return element("tr", {}, ...columns.map(({ key, kind, show }) =>
    element("td", { className: kind ?? "" }, row[key] === undefined ? "" : show?.(row) ?? String(row[key]))));
}

/** @type {(row: Row, pictures: string[]) => HTMLElement} */
function picturesOf(row, pictures) {
  const classes = [row.predicted ?? row.label, row.adversarial];
  return element("div", { className: "pictures" }, ...["original", "counterexample", "difference"].map((name, i) =>
    element("figure", {},
      element("img", { src: `data:image/png;base64,${pictures[i]}`, alt: name }),
      element("figcaption", {}, name, element("b", {}, classes[i] === undefined ? "" : `class ${classes[i]}`)))));
}

/** @type {(tables: string[][][]) => HTMLElement} */
function valuesOf(tables) {
  return element("div", { className: "values" }, ...tables.map((table) =>
    element("table", {}, ...table.map((cells, i) =>
      element("tr", {}, ...cells.map((cell) => element(i ? "td" : "th", {}, cell)))))));
}

/** @type {(row: Row) => HTMLElement} */
function exampleCard(row) {
  const { pictures, tables, note } = row.example ?? { note: `The page has no room for this one. It is in ${row.file}.` };
  const title = element("h3", {}, runs.length > 1 ? runName(row) : "Query", ` #${row.index}`);
  const change = !pictures && row.adversarial !== undefined && `class ${row.predicted ?? row.label} becomes ${row.adversarial}`;
  return element("article", { className: "card" }, title,
    element("p", { className: "muted" }, [row.name, row.network, row.property, change].filter(Boolean).join(" · ")),
    pictures ? picturesOf(row, pictures) : "", tables ? valuesOf(tables) : "",
    element("p", { className: "muted" }, note ?? ""));
}

/** @type {(row: Row) => void} */
function showDetail(row) {
  find("#detail div").replaceChildren(exampleCard(row));
  find("#detail").showModal();
}

/**
 * Fills in a pager, and returns the function that gives it a new list.
 * @type {(pager: HTMLElement, target: HTMLElement, size: number, draw: (row: Row) => HTMLElement) => (list: Row[]) => void}
 */
function paged(pager, target, size, draw) {
  /** @type {Row[]} */
  let list = [];
  let page = 0;
  const status = element("span", { ariaLive: "polite" });
  /** @type {[string, string, number][]} */
  const moves = [["«", "First page", -Infinity], ["‹", "Previous page", -1], ["›", "Next page", 1], ["»", "Last page", Infinity]];
  const buttons = moves.map(([sign, name, by]) => element("button", { title: name, ariaLabel: name, onclick: () => turn(by) }, sign));
  pager.append(status, ...buttons);

  /** @type {(by: number) => void} */
  function turn(by) {
    const last = Math.max(Math.ceil(list.length / size) - 1, 0);
    page = Math.min(Math.max(page + by, 0), last);
    const shown = list.slice(page * size, (page + 1) * size);
    target.replaceChildren(...shown.map(draw));
    status.textContent = list.length ? `${count(page * size + 1)}–${count(page * size + shown.length)} of ${count(list.length)}` : "none";
    buttons.forEach((button, i) => Object.assign(button, { hidden: last === 0, disabled: page === (moves[i][2] < 0 ? 0 : last) }));
  }
  return (next) => {
    list = next;
    turn(-Infinity);
  };
}

const showRows = paged(find("#row-pager"), find("#table tbody"), ROWS_PER_PAGE, tableRow);
const showExamples = paged(find("#example-pager"), find("#gallery"), EXAMPLES_PER_PAGE, exampleCard);
let sorted = rows;

function refresh() {
  const [run, verdict, text] = ["#run", "#verdict", "#search"].map((id) => find(id).value.trim().toLowerCase());
  const kept = sorted.filter((row) => (!run || row.run === Number(run)) && (!verdict || row.verdict === verdict) &&
    (!text || String(row.index) === text || [row.name, row.network, row.property, row.note].some((field) => field?.toLowerCase().includes(text))));
  const examples = kept.filter((row) => row.file);
  const leftOut = examples.filter((row) => !row.example).length;
  const telling = kept.length ? kept : rows;
  columns = allColumns.filter(({ key }) => (key === "run" ? runs.length > 1 : telling.some((row) => row[key] !== undefined)));
  allColumns.forEach((column, i) => (find("#table thead tr").cells[i].hidden = !columns.includes(column)));
  showRows(kept);
  showExamples(examples);
  find("#example-note").textContent = (examples.length ? "These follow the table's filter and order." : "No result in the table has a counterexample.") +
    (leftOut ? ` To keep the page small, ${count(leftOut)} of them are only named.` : "");
}

/**
 * Sorts by a column, or reverses it. Empty cells come last either way.
 * @type {(heading: HTMLElement, key: keyof Row) => void}
 */
function sortBy(heading, key) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  find("#table th[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  sorted = [...sorted].sort(({ [key]: a }, { [key]: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" ? a - Number(b) : compareText(String(a), String(b)));
  });
  refresh();
}

for (const { key, title, kind } of allColumns) {
  const heading = element("th", { scope: "col", className: kind ?? "", onclick: () => sortBy(heading, key) }, element("button", { name: key }, title));
  find("#table thead tr").append(heading);
}
runs.forEach((run, i) => find("#run").add(new Option(run.name, String(i))));
find("#run").hidden = runs.length < 2;
for (const verdict of [...new Set(rows.map((row) => row.verdict))].sort()) find("#verdict").add(new Option(verdict));
for (const id of ["#run", "#verdict", "#search"]) find(id).addEventListener("input", refresh);
refresh();
