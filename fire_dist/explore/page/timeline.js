// A word's senses and frequency in each period, if its documents have columns.

import { ratesChart, sharesChart } from "./charts.js";
import { byId, element, onSubmit } from "./dom.js";
import { ask, latestOnly } from "./server.js";

const NONE = "\0"; // which is no column's name
const nextSignal = latestOnly();
let word = null;

const note = (text) => element("p", "note", text);

async function draw() {
  const [signal, by] = [nextSignal(), byId("by").value];
  byId("every").parentElement.hidden = by === NONE || by === "";
  if (!word || by === NONE) return byId("charts").replaceChildren();
  byId("charts").replaceChildren(note("Reading the periods…"));
  try {
    const timeline = await ask("timeline", { q: word, by, every: byId("every").value }, signal);
    if (signal.aborted) return;
    const shares = timeline.shares ? [note("Its senses' shares, with 95% intervals"), sharesChart(timeline)] : [];
    byId("charts").replaceChildren(...shares, note("Uses in a million tokens"), ratesChart(timeline));
  } catch (error) {
    if (!signal.aborted) byId("charts").replaceChildren(note(error.message));
  }
}

export function showTimeline(answer, { columns = [], by = null }) {
  if (!byId("by").length) {
    const first = by === "" ? new Option("the periods that were compared", "") : new Option("nothing", NONE);
    byId("by").append(first, ...columns.map((name) => new Option(name, name)));
    byId("by").value = by ?? NONE;
  }
  word = columns.length || by === "" ? answer.word : null;
  byId("timeline").hidden = !word;
  draw();
}

onSubmit(byId("periods"), draw);
byId("by").onchange = draw;
