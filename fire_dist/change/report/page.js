// The lists on the left, and one word on the right.

const ROWS_AT_ONCE = 200;
const data = JSON.parse(document.getElementById("data").textContent);
const colorOf = (sense) => data.colors[sense % data.colors.length];
const $ = (selector) => document.querySelector(selector);
const histories = new Map(data.words);
const lists = Object.fromEntries(
  Object.entries(data.lists).map(([name, columns]) => [
    name,
    columns.word.map((_, i) =>
      Object.fromEntries([["rank", i + 1], ...Object.keys(columns).map((key) => [key, columns[key][i]])]),
    ),
  ]),
);
const changes = new Map(lists.changes.map((change) => [change.word, change]));
const state = { key: "rank", sign: 1, shown: ROWS_AT_ONCE, word: null };

const link = (word) => html("a", { href: `#${encodeURIComponent(word)}` }, word);
const interval = (change) => `${change.low.toFixed(2)} to ${change.high.toFixed(2)}`;
const COLUMNS = {
  rank: ["Rank", (row) => number(row.rank)],
  word: ["Word", (row) => link(row.word)],
  score: ["Score", (row) => html("span", { title: interval(row) }, row.score.toFixed(2))],
  kind: ["Kind", (row) => row.kind],
  turn: [data.isOrdered ? "Turn" : "Group", (row) => row.turn],
  old_count: [data.isOrdered ? "Uses before" : "Uses elsewhere", (row) => number(row.old_count)],
  new_count: [data.isOrdered ? "Uses since" : "Uses in it", (row) => number(row.new_count)],
};

function heading(key) {
  const button = html("button", {}, COLUMNS[key][0]);
  button.onclick = () => {
    const usual = ["score", "old_count", "new_count"].includes(key) ? -1 : 1;
    Object.assign(state, { key, sign: state.key === key ? -state.sign : usual });
    showList();
  };
  const order = state.sign > 0 ? "ascending" : "descending";
  return html("th", state.key === key ? { "aria-sort": order } : {}, button);
}

function showList() {
  const [list, wanted] = [$("#list").value, $("#search").value.trim().toLowerCase()];
  const keys = Object.keys(COLUMNS).filter((key) => key === "rank" || key in data.lists[list]);
  const kind = list === "changes" && $("#kind").value;
  const value = (row) => (state.key === "turn" ? data.periods.indexOf(row.turn) : row[state.key]);
  const isExact = (row) => row.word.toLowerCase() === wanted;
  const rows = lists[list]
    .filter((row) => row.word.toLowerCase().includes(wanted) && (!kind || row.kind === kind))
    .sort((a, b) => isExact(b) - isExact(a) || state.sign * ((value(a) > value(b)) - (value(a) < value(b))));
  const line = (row) => {
    const style = `${row.word === state.word ? "chosen" : ""} ${row.is_significant === false ? "faint" : ""}`;
    return html("tr", { class: style }, keys.map((key) => html("td", {}, COLUMNS[key][1](row))));
  };
  $("thead").replaceChildren(html("tr", {}, keys.map(heading)));
  $("tbody").replaceChildren(...rows.slice(0, state.shown).map(line));
  if (!rows.length) {
    const other = histories.has(wanted) ? ["But see ", link(wanted), "."] : [];
    $("tbody").append(html("tr", {}, html("td", { colspan: keys.length }, "No such word in this list. ", other)));
  }
  $("#kind").hidden = list !== "changes";
  $("#more").hidden = rows.length <= state.shown;
  $("#more").textContent = `Show more of ${number(rows.length)}`;
}

function verdict(change) {
  if (!change) return html("p", {}, "It is too rare on one side for its meaning to be compared.");
  const turn = `${data.isOrdered ? "since" : "in"} ${change.turn}`;
  const shares = `${percent(change.old_share)} to ${percent(change.new_share)}`;
  const sense = `${change.sense} (${change.sense_label}) goes from ${shares} of its uses.`;
  return html(
    "p",
    {},
    html("b", {}, change.kind === "stable" ? "No significant change. " : `${change.kind}, ${turn}. `),
    change.sense && change.kind.startsWith("sense") ? `${sense} ` : "",
    `Rank ${number(change.rank)}; score ${change.score.toFixed(2)} (${interval(change)}); p = ${change.p_value}.`,
  );
}

const senseStyle = (sense) => ({ style: `--sense: ${colorOf(sense)}` });

function quotation([left, word, right, sense, source], hasSenses) {
  const index = Number(sense.split("#").pop()) - 1;
  const cited = [hasSenses && sense, source].filter(Boolean).join(" · ");
  return html("blockquote", senseStyle(index), left, html("b", {}, word), right, html("cite", {}, cited));
}

function periodSection(history, period) {
  if (!history.counts[period]) return [];
  const near = history.neighbors[period].map((word, i) => [i ? ", " : "", histories.has(word) ? link(word) : word]);
  return html(
    "section",
    { class: "period" },
    html("h3", {}, data.periods[period], html("span", { class: "faint" }, ` · ${uses(history.counts[period])}`)),
    near.length ? html("p", {}, "Near: ", near) : [],
    history.quotations[period].map((each) => quotation(each, history.labels.length > 1)),
  );
}

function showWord() {
  const word = location.hash ? decodeURIComponent(location.hash.slice(1)) : lists.changes[0].word;
  const history = histories.get(word);
  const parts = [html("h2", {}, word), history || changes.has(word) ? verdict(changes.get(word)) : []];
  if (history?.labels?.length > 1) {
    const legend = history.labels.map((label, i) => html("span", senseStyle(i), `${word}#${i + 1}: ${label}`));
    const title = `Shares of its senses${history.intervals ? ", with 95% intervals" : ""}`;
    parts.push(html("h3", {}, title), html("p", { class: "legend" }, legend), sharesChart({ ...data, ...history }));
  }
  if (history) parts.push(html("h3", {}, "Uses in a million tokens"), ratesChart({ ...data, ...history }));
  if (history?.fields) {
    parts.push(html("h3", {}, "Its field"), html("div", { class: "fields" }, history.fields.map(fieldChart)));
    parts.push(data.periods.map((_, period) => periodSection(history, period)));
  } else {
    const advice = "For its intervals, field and quotations, run fire-dist shift on this folder with --word.";
    parts.push(html("p", { class: "faint" }, advice, " That trains nothing."));
  }
  $("#word").replaceChildren(...parts.flat(2));
  $("#word").scrollTop = 0;
  state.word = word;
  showList();
}

const significant = lists.changes.filter((change) => change.is_significant).length;
$("#summary").textContent =
  `${number(significant)} of ${number(changes.size)} words moved, across ${data.periods.length} ` +
  `${data.isOrdered ? "periods" : "groups"}. A word's score is how much further it moved than words like it.`;
for (const kind of [...new Set(data.lists.changes.kind)].sort()) $("#kind").append(html("option", {}, kind));
$("#filters").oninput = () => {
  state.shown = ROWS_AT_ONCE;
  showList();
};
$("#filters").onsubmit = (event) => {
  event.preventDefault();
  $("tbody a")?.click();
};
$("#more").onclick = () => {
  state.shown += 5 * ROWS_AT_ONCE;
  showList();
};
onhashchange = () => {
  showWord();
  $("#word").scrollIntoView({ block: "nearest" });
};
showWord();
