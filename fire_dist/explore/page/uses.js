// The concordance: a random sample of a word's uses, in which the user marks some to teach from.

import { byId, element, inColorOf, onSubmit } from "./dom.js";
import { ask, latestOnly } from "./server.js";

const nextSignal = latestOnly();
let bench = null;
let pages = 1;
let shown = new Set(); // the places of the uses in the list

// Marks outlast the filters, the dialog and other queries, but not the senses that they were made on.
const lessons = new Map();
let lesson = null;

const say = (text) => (byId("uses-status").textContent = text);

function showMarks() {
  byId("teach").textContent = `Teach from ${lesson.marks.size} marked ${lesson.marks.size === 1 ? "use" : "uses"}`;
  byId("teach").disabled = !lesson.marks.size;
}

function fillChoices(select) {
  const old = bench.senses.map(({ id, label }) => new Option(`${id} ${label}`, id));
  select.replaceChildren(new Option("mark as…", ""), ...old, ...lesson.newNames.map((name) => new Option(name, name)));
  select.value = lesson.marks.get(Number(select.name)) ?? "";
}

function marker(place) {
  const select = Object.assign(element("select", ""), { name: place, ariaLabel: "Mark this use as" });
  select.onchange = () => {
    if (select.value) lesson.marks.set(place, select.value);
    else lesson.marks.delete(place);
    showMarks();
  };
  fillChoices(select);
  return select;
}

function line({ place, left, word, right, number, probability, source }) {
  const sense = inColorOf(bench.senses[number - 1], element("span", "badge", number));
  const text = Object.assign(element("p", "", left, element("mark", "", word), right), { dir: "auto" });
  const cited = element("cite", "", [`${Math.round(100 * probability)}% sure`, source].filter(Boolean).join(" · "));
  return element("li", "", sense, element("div", "", text, cited), ...(bench.obstacle ? [] : [marker(place)]));
}

async function load(wantedPages) {
  const signal = nextSignal();
  if (wantedPages === 1) {
    byId("uses").replaceChildren();
    shown = new Set();
  }
  byId("more").hidden = true;
  say("Reading…");
  try {
    const asked = { q: byId("of-sense").value, where: byId("where").value, pages: wantedPages };
    const { uses, hasMore } = await ask("uses", asked, signal);
    if (signal.aborted) return;
    byId("uses").append(...uses.filter(({ place }) => !shown.has(place)).map(line));
    [pages, shown, byId("more").hidden] = [wantedPages, new Set(uses.map(({ place }) => place)), !hasMore];
    say(hasMore ? `${uses.length} uses, drawn at random.` : `${uses.length} uses.`);
  } catch (error) {
    if (!signal.aborted) say(error.message);
  }
}

async function teach(correct) {
  const marks = Object.create(null); // a sense may be named __proto__
  for (const [place, sense] of lesson.marks) (marks[sense] ??= []).push(place);
  byId("teach").disabled = true;
  say("Teaching…");
  try {
    await correct({ action: "teach", marks });
    lessons.delete(bench.seen);
    byId("concordance").close();
  } catch (error) {
    say(error.message);
    showMarks();
  }
}

export function openUses(id, answer, { columns }, correct) {
  bench = answer.bench;
  if (!lessons.has(bench.seen)) lessons.set(bench.seen, { marks: new Map(), newNames: [] });
  lesson = lessons.get(bench.seen);
  const options = bench.senses.map((sense) => new Option(`${sense.id} ${sense.label}`, sense.id));
  byId("of-sense").replaceChildren(new Option("any", answer.word), ...options);
  byId("of-sense").value = id;
  byId("uses-title").textContent = `Uses of ${answer.word}`;
  byId("where").placeholder = [...columns, "file"].slice(0, 3).map((name) => `${name}=…`).join("; ");
  byId("teaching").hidden = Boolean(bench.obstacle);
  byId("teach").onclick = () => teach(correct);
  showMarks();
  byId("concordance").showModal();
  load(1);
}

onSubmit(byId("filters"), () => load(1));
onSubmit(byId("new-sense"), () => {
  const name = byId("new-name").value.trim();
  if (name && !lesson.newNames.includes(name)) lesson.newNames.push(name);
  byId("new-name").value = "";
  byId("uses").querySelectorAll("select").forEach(fillChoices);
  say(`Now mark the uses of ${name}.`);
});
byId("of-sense").onchange = () => load(1);
byId("more").onclick = () => load(pages + 1);
byId("close").onclick = () => byId("concordance").close();
