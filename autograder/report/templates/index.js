// Sorts and searches the table of students. Without this script, the whole table is simply shown.
const FIRST_ROWS = 100; // laying out thousands of rows at each keystroke would make typing lag
const SCORE = 1; // the column that a problem's scores take over
const search = document.getElementById("search");
const problem = document.getElementById("problem");
const showAll = document.getElementById("all");
const body = document.querySelector(".students tbody");
const headings = [...document.querySelectorAll(".students th")];
const mistakes = [...document.querySelectorAll("[data-mistake]")];

const fold = (text) => text.normalize("NFD").replace(/[\p{M}`]/gu, "").toLowerCase();
const wordsOf = (text) => text.split(/[\s,;:]+|\.(?=\s|$)/).filter(Boolean);
const problems = [...problem.options].slice(1).map((option) => option.text);
// These match only as whole words, so that "late" does not find Slater, nor "log" Logan.
const keywords = new Set(["late", "review", "adjusted", "confirmed", ...problems].map(fold));

const rows = [...body.rows].map((element, place) => {
  const cells = [...element.cells];
  const parts = element.querySelectorAll("td:first-child > :not(.code), td:nth-child(n + 3)");
  const text = fold([...parts].map((part) => part.textContent).join(" "));
  const own = mistakes.filter((link) => text.includes(`(${fold(link.dataset.mistake)})`));
  return {
    element,
    text,
    words: new Set(wordsOf(text)),
    titles: wordsOf(fold(own.map((link) => link.dataset.title).join(" "))).join(" "),
    keys: [place, ...cells.slice(1).map((cell) => Number(cell.dataset.key))],
    scores: JSON.parse(element.dataset.scores),
  };
});

// The browser keeps this with the page's place in its history, so Back finds it again.
const view = history.state ?? { query: "", problem: "", column: 0, sign: 1, isWhole: false };
const remember = () => history.replaceState(view, "");

function matches(row, words) {
  const has = (word) =>
    keywords.has(word) ? row.words.has(word) : row.text.includes(word) || row.titles.includes(word);
  return words.every(has) || (words.length > 1 && row.titles.includes(words.join(" ")));
}

function keyOf(row) {
  return view.column === SCORE && view.problem ? (row.scores[view.problem] ?? -1) : row.keys[view.column];
}

function show(isWhole = view.isWhole) {
  const words = wordsOf(fold(view.query));
  const found = rows.filter((row) => matches(row, words));
  found.sort((a, b) => view.sign * (keyOf(a) - keyOf(b)));
  const shown = isWhole ? found : found.slice(0, FIRST_ROWS);
  for (const { element, scores } of shown) {
    element.cells[SCORE].dataset.problem = view.problem && (scores[view.problem] ?? "–");
  }
  body.replaceChildren(...shown.map((row) => row.element));
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[view.column].setAttribute("aria-sort", view.sign > 0 ? "ascending" : "descending");
  headings[SCORE].firstChild.textContent = view.problem || "Score";
  showAll.hidden = shown.length === found.length;
  showAll.textContent = `Show all ${found.length.toLocaleString("en")}`;
  document.getElementById("count").textContent =
    `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
}

function change(changes) {
  Object.assign(view, changes);
  if (search.value !== view.query) search.value = view.query;
  problem.value = view.problem;
  show();
  remember();
}

const sortByProblem = (name) => change({ problem: name, column: SCORE, sign: 1 });

headings.forEach((heading, column) => {
  heading.onclick = () => change({ column, sign: view.column === column ? -view.sign : 1 });
});
for (const link of mistakes) link.onclick = () => change({ query: `(${link.dataset.mistake})` });
for (const link of document.querySelectorAll(".rates a")) link.onclick = () => sortByProblem(link.text);
problem.onchange = () => sortByProblem(problem.value);
search.oninput = () => change({ query: search.value, isWhole: false });
showAll.onclick = () => {
  change({ isWhole: true });
  body.rows[FIRST_ROWS].querySelector("a").focus(); // the button has gone
};
window.onpopstate = remember; // after a jump to a section; hashchange may come too late
window.onbeforeprint = () => show(true);
window.onafterprint = () => show();
search.hidden = problem.hidden = false;
change({});
