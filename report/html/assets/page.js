"use strict";
const kRowsAtOnce = 30;
const kRowsOnPaper = 200;
const kLongText = 28;

const parsed = new Map();
/** {columns, rows} of a section, read when first wanted. */
function dataOf(section) {
  const id = section.dataset.rows;
  if (!parsed.has(id)) parsed.set(id, JSON.parse(document.getElementById(id).textContent));
  return parsed.get(id);
}

function save(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10000);
}

/** Text that a spreadsheet would run as a formula stays text. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^[=+\-@\t\r]/.test(value) && Number.isNaN(Number(value)) ? "'" + value : value;
  return /[",;\n\r\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveCsv(section) {
  const { columns, rows } = dataOf(section);
  const lines = [columns, ...rows].map((row) => row.map(csvCell).join(","));
  save(section.id + ".csv", "text/csv", lines.join("\n") + "\n");
}

function saveSvg(section) {
  const svg = section.querySelector("template").content.firstElementChild.cloneNode(true);
  const style = document.createElementNS(svg.namespaceURI, "style");
  style.textContent = document.getElementById("chart-style").textContent;
  svg.append(style, section.querySelector(".wide svg").cloneNode(true));
  if (section.querySelector("input:checked")) {
    for (const extra of svg.querySelectorAll(".extra")) extra.removeAttribute("display");
  }
  save(section.id + ".svg", "image/svg+xml", new XMLSerializer().serializeToString(svg));
}

/** A cell's text, in the largest of its column's units that it fills. */
function shown(cell, header) {
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  if (typeof cell !== "number") return String(cell ?? "");
  const units = JSON.parse(header.dataset.units);
  const [size, symbol] = units.findLast(([size]) => Math.abs(cell) >= size) ?? units[0];
  const value = cell / size;
  const decimals = Number(header.dataset.decimals);
  if (decimals > 0) return (Math.abs(value) < 0.5 / 10 ** decimals ? 0 : value).toFixed(decimals);
  const number = Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4));
  return symbol && cell !== 0 ? `${number} ${symbol}` : String(number);
}

/** Sorts all of the rows, and draws only the first. */
function enliven(section) {
  const headers = [...section.querySelectorAll("th")];
  const more = section.querySelector(".more");
  let order = null;
  let count = kRowsAtOnce;
  const draw = () => {
    const { rows } = dataOf(section);
    const body = document.createElement("tbody");
    for (const row of (order ?? rows).slice(0, count)) {
      const line = body.insertRow();
      for (const header of headers) {
        const cell = line.insertCell();
        cell.textContent = shown(row[Number(header.dataset.column)], header);
        cell.className = header.className || (cell.textContent.length > kLongText ? "long" : "");
      }
    }
    section.querySelector("tbody").replaceWith(body);
    if (!more) return;
    more.hidden = count >= rows.length;
    more.textContent = `The first ${count} of ${rows.length} rows: show more`;
  };
  const collator = new Intl.Collator("en", { numeric: true });
  for (const header of headers) {
    header.addEventListener("click", () => {
      const index = Number(header.dataset.column);
      const before = header.getAttribute("aria-sort");
      const down = before ? before === "ascending" : header.className === "number";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", down ? "descending" : "ascending");
      const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
      order = [...dataOf(section).rows].sort((left, right) => {
        const [a, b] = [left[index], right[index]];
        if (a === null || b === null) return (a === null) - (b === null);
        return a === b ? 0 : down ? compare(b, a) : compare(a, b);
      });
      draw();
    });
  }
  if (!more) return;
  more.disabled = false;
  more.append(": show more");
  addEventListener("beforeprint", () => {
    count = Math.max(count, kRowsOnPaper);
    draw();
  });
  more.addEventListener("click", () => {
    count += Math.min(4 * count, 2000);
    draw();
  });
}

const tip = document.getElementById("tip");
function showTip(event) {
  const text = event.target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  const below = event.clientY + 16;
  tip.style.top = (below + tip.offsetHeight < innerHeight ? below : event.clientY - 12 - tip.offsetHeight) + "px";
  tip.style.left = Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)) + "px";
}
document.addEventListener("pointermove", showTip);
document.addEventListener("pointerdown", showTip);
document.addEventListener("scroll", () => (tip.hidden = true));

document.body.classList.add("scripted");
for (const section of document.querySelectorAll("section")) {
  section.querySelector(".save-csv")?.addEventListener("click", () => saveCsv(section));
  section.querySelector(".save-svg")?.addEventListener("click", () => saveSvg(section));
  if (section.querySelector("table")) enliven(section);
}
