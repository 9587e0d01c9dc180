// Asking, correcting and going back. The address holds the query that is shown.

import { showCards } from "./cards.js";
import { byId, onSubmit } from "./dom.js";
import { showMap } from "./map.js";
import { showPanel } from "./panel.js";
import { NoAnswer, ask, latestOnly, post } from "./server.js";
import { showTimeline } from "./timeline.js";

const main = document.querySelector("main");
const nextSignal = latestOnly();
let model = null; // what the server says of it, once it has

function queryIn(address) {
  const { q = "", over = "" } = Object.fromEntries(new URL(address).searchParams);
  return { q, over };
}

const searchOf = ({ q, over }) => `?${new URLSearchParams(over ? { q, over } : { q })}`;

function setBusy(isBusy) {
  main.setAttribute("aria-busy", isBusy);
  byId("loading").textContent = isBusy ? "Working it out…" : "";
}

function showError(error, retry) {
  byId("trouble").hidden = !error;
  byId("error").textContent = error?.message ?? "";
  Object.assign(byId("retry"), { hidden: !(retry && error instanceof NoAnswer), onclick: retry });
  if (error) byId("trouble").scrollIntoView({ block: "nearest" });
}

async function answerTo(query, signal) {
  model ??= await ask("model");
  query.q ||= model.example;
  [byId("query").value, byId("over").value] = [query.q, query.over];
  const length = Math.max([...query.q].length, [...query.over].length);
  if (length > model.longestQuery) {
    throw new Error(`a query may have at most ${model.longestQuery} characters, and this has ${length}`);
  }
  return ask("answer", query, signal);
}

// Returns what makes a correction of the answer's word, and then shows that word.
function correcting({ word, bench }) {
  return async (correction) => {
    if (main.ariaBusy === "true") return; // the second click of a double one
    setBusy(true);
    await post({ word, seen: bench.seen, ...correction }).finally(() => setBusy(false));
    await go({ q: word, over: queryIn(location).over });
  };
}

// After an error, all stays as it was. `remember` is called once there is an answer.
async function show(query, remember) {
  const signal = nextSignal();
  setBusy(true);
  try {
    const answer = await answerTo(query, signal);
    if (signal.aborted) return;
    remember();
    document.title = `${answer.title.slice(0, 60)} · FIRE explorer`;
    showError(null);
    main.hidden = false;
    showPanel(answer, model);
    showCards(answer, model, correcting(answer), showError);
    showMap(answer);
    showTimeline(answer, model);
  } catch (error) {
    if (signal.aborted) return;
    showError(error, () => show(query, remember));
  }
  setBusy(false);
}

function go(query) {
  const isNew = () => searchOf(query) !== searchOf(queryIn(location));
  return show(query, () => isNew() && history.pushState(null, "", searchOf(query)));
}

function showTheAddress() {
  const query = queryIn(location);
  return show(query, () => history.replaceState(null, "", searchOf(query)));
}

onSubmit(byId("asking"), () => {
  const query = { q: byId("query").value.trim(), over: byId("over").value.trim() };
  if (query.q) return go(query);
  nextSignal();
  showError(null);
  setBusy(false);
  byId("loading").textContent = "Type a word, a sum such as river + 0.5*bank - money, or a sentence.";
});

main.onclick = async (event) => {
  const link = event.target.closest("a");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go({ q: queryIn(link.href).q, over: queryIn(location).over });
  byId("title").focus(); // the link is gone, and the answer may be out of sight
};

window.onpopstate = showTheAddress;
showTheAddress();
