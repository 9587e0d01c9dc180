// Asking and going back. The address holds the query that is shown.

import { byId } from "./dom.js";
import { showMap } from "./map.js";
import { showPanel } from "./panel.js";

const NO_SERVER = "No answer: is fire-dist explore still running?";
const main = document.querySelector("main");
let asking = null; // a new question cancels it

async function ask(path, signal) {
  const answer = await fetch(path, { signal })
    .then((response) => response.json())
    .catch(() => ({ error: NO_SERVER }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

const aboutTheModel = ask("/api/model");

function queryIn(address) {
  const { q = "", over = "" } = Object.fromEntries(new URL(address).searchParams);
  return { q, over };
}

const searchOf = ({ q, over }) => `?${new URLSearchParams(over ? { q, over } : { q })}`;

function setBusy(isBusy) {
  main.setAttribute("aria-busy", isBusy);
  byId("loading").textContent = isBusy ? "Working it out…" : "";
}

async function answerTo({ q, over }, signal) {
  const { longestQuery } = await aboutTheModel;
  const length = Math.max([...q].length, [...over].length);
  if (length > longestQuery) {
    throw new Error(`a query may have at most ${longestQuery} characters, and this has ${length}`);
  }
  return ask(`/api/answer${searchOf({ q, over })}`, signal);
}

// After an error, all stays as it was. `remember` is called once there is an answer.
async function show(query, remember) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  [byId("query").value, byId("over").value] = [query.q, query.over];
  setBusy(true);
  try {
    const answer = await answerTo(query, signal);
    if (signal.aborted) return;
    remember();
    document.title = `${answer.title.slice(0, 60)} · FIRE explorer`;
    byId("error").textContent = "";
    showPanel(answer);
    showMap(answer);
  } catch (error) {
    if (signal.aborted) return;
    byId("error").textContent = error.message;
  }
  setBusy(false);
}

function go(query) {
  const isNew = () => searchOf(query) !== searchOf(queryIn(location));
  return show(query, () => isNew() && history.pushState(null, "", searchOf(query)));
}

async function showTheAddress() {
  const query = queryIn(location);
  query.q ||= (await aboutTheModel).example;
  await show(query, () => history.replaceState(null, "", searchOf(query)));
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  const query = { q: byId("query").value.trim(), over: byId("over").value.trim() };
  if (query.q) go(query);
};

main.onclick = async (event) => {
  const link = event.target.closest("a");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go({ q: queryIn(link.href).q, over: queryIn(location).over });
  byId("title").focus(); // the link is gone, and the answer may be out of sight
};

window.onpopstate = showTheAddress;
setBusy(true);
byId("measure").textContent = `by ${(await aboutTheModel).measure}`;
showTheAddress();
