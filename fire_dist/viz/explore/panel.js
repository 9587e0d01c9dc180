// All but the map: how the query was read, its senses and its neighbours.

import { byId, element, inColorOf, link } from "./dom.js";

const HOW_TO_ADD = "A sum is written like river + 0.5*bank - money.";

function guessesOf({ guessed }) {
  const words = guessed.join(", ");
  return words && ` Not in the corpus's vocabulary, so guessed from spelling: ${words}.`;
}

function readingOf({ kind, title, unknown, guessed }) {
  const parts = [`Read as a ${kind}.${guessesOf({ guessed })}`];
  if (unknown.length) parts.push(`Left out, since the model lacks them: ${unknown.join(", ")}.`);
  if (kind === "sentence" && /[+*]|\s[-−–—]/.test(title)) parts.push(HOW_TO_ADD);
  return parts.join(" ");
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

function card(sense, index) {
  const heading = element(
    "h3",
    "",
    element("span", "badge", index + 1),
    " ",
    link(sense.query, "", sense.name),
    " ",
    element("i", "", sense.label),
    " ",
    element("small", "", `${Math.round(100 * sense.share)}% ${sense.shareOf}`),
  );
  const words = element("div", "words", ...sense.words.map((word) => link(word, "", word)));
  const examples = sense.examples.flatMap((example, index) => [
    element("q", "", example),
    ...(sense.sources[index] ? [element("cite", "", sense.sources[index])] : []),
  ]);
  return inColorOf(sense, element("article", "card", heading, words, ...examples));
}

function neighbor({ word, similarity }, sense) {
  const dot = inColorOf(sense, element("span", "dot"));
  const score = element("small", "", similarity.toFixed(3));
  return element("li", "", link(word, "", dot, element("span", "word", word), score));
}

export function showPanel(answer) {
  const { senses, neighbors, tokens, over } = answer;
  byId("title").textContent = answer.title;
  byId("reading").textContent = readingOf(answer) + (over ? overlayOf(over) : "");
  byId("sentence").replaceChildren(...tokens.map(token));
  byId("senses").replaceChildren(...senses.map(card));
  byId("neighbors").replaceChildren(...neighbors.map((each) => neighbor(each, senses[each.sense])));
}
