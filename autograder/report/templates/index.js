// Sorts and searches the table of students. Without this script, the whole table is simply shown.
const FIRST_ROWS = 100; // laying out thousands of rows at each keystroke would make typing lag
const search = document.getElementById("search");
const showAll = document.getElementById("all");
const body = document.querySelector(".students tbody");
const headings = [...document.querySelectorAll(".students th")];
const collator = new Intl.Collator(undefined, { numeric: true });

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((element) => {
  const cells = [...element.cells];
  return {
    element,
    text: fold(cells.map((cell) => cell.textContent).join(" ")),
    keys: cells.map((cell) => (cell.dataset.key ? Number(cell.dataset.key) : cell.textContent)),
  };
});

function show(most = FIRST_ROWS) {
  const words = fold(search.value).split(/\s+/);
  const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
  const shown = found.slice(0, most);
  body.replaceChildren(...shown.map((row) => row.element));
  showAll.hidden = shown.length === found.length;
  showAll.textContent = `Show all ${found.length.toLocaleString("en")}`;
  document.getElementById("count").textContent =
    `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
}

function sortBy(heading, column) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  rows.sort((a, b) => sign * compare(a.keys[column], b.keys[column]));
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  show();
}

headings.forEach((heading, column) => (heading.onclick = () => sortBy(heading, column)));
for (const link of document.querySelectorAll("[data-mistake]")) {
  link.onclick = () => {
    search.value = `(${link.dataset.mistake})`;
    show();
  };
}
search.oninput = () => show();
showAll.onclick = window.onbeforeprint = () => show(Infinity);
search.hidden = false;
show();
