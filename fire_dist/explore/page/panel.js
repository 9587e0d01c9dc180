// How the query was read, its neighbours, and what it shares with a second one.

import { byId, element, inColorOf, link } from "./dom.js";

const HOW_TO_ADD = "A sum is written like river + 0.5*bank - money.";

function guessesOf({ guessed }) {
  const words = guessed.join(", ");
  return words && ` Not in the corpus's vocabulary, so guessed from spelling: ${words}.`;
}

function readingOf({ kind, title, word, unknown, guessed }) {
  if (kind === "sense") return ["Read as a sense of ", link(word, "back", word), "."];
  const parts = [`Read as a ${kind}.${guessesOf({ guessed })}`];
  if (unknown.length) parts.push(` Left out, since the model lacks them: ${unknown.join(", ")}.`);
  if (kind === "sentence" && /[+*]|\s[-−–—]/.test(title)) parts.push(` ${HOW_TO_ADD}`);
  return parts;
}

function overlayOf(over) {
  const name = over.kind === "sentence" ? "a sentence" : `the ${over.kind} ${over.title}`;
  const lost = over.unknown.length ? `, without ${over.unknown.join(", ")}` : "";
  return ` Compared with ${name}${lost}: their cosine is ${over.cosine.toFixed(2)}.${guessesOf(over)}`;
}

function token({ text, query, gloss }) {
  if (!query) return element("s", "", text);
  return link(query, "", text, element("small", "", gloss.join(", ")));
}

function meeting({ first, second, cosine, words }, { senses, over }) {
  const named = (sense) => link(sense.query, "name", sense.name);
  const shared = element("div", "words", ...words.map((word) => link(word, "", word)));
  const pair = [inColorOf(senses[first], named(senses[first])), " meets ", named(over.senses[second])];
  return element("li", "", ...pair, ` at a cosine of ${cosine.toFixed(2)}. Both are near:`, shared);
}

function showShared(answer) {
  const found = answer.over?.meetings.map((each) => meeting(each, answer)) ?? [];
  const none = element("li", "", "Little: no sense of the one shares many neighbours with a sense of the other.");
  byId("shared").hidden = !answer.over;
  byId("meetings").replaceChildren(...(found.length ? found : [none]));
}

function neighbor({ word, similarity }, sense) {
  const dot = inColorOf(sense, element("span", "dot"));
  const score = element("small", "", similarity.toFixed(3));
  return element("li", "", link(word, "", dot, element("span", "word", word), score));
}

export function showPanel(answer, { measure }) {
  const { senses, neighbors, tokens, over } = answer;
  byId("title").textContent = answer.title;
  byId("reading").replaceChildren(...readingOf(answer), over ? overlayOf(over) : "");
  byId("sentence").replaceChildren(...tokens.map(token));
  byId("measure").textContent = `by ${measure}`;
  byId("neighbors").replaceChildren(...neighbors.map((each) => neighbor(each, senses[each.sense])));
  byId("grey-key").hidden = neighbors.every(({ sense }) => sense !== null);
  showShared(answer);
}
