// A card for each sense, with the tools that read and correct it.

import { button, byId, element, inColorOf, link, onSubmit } from "./dom.js";
import { openUses } from "./uses.js";

function card(sense, ...tools) {
  const heading = element(
    "h3",
    "",
    element("span", "badge", sense.number),
    " ",
    link(sense.query, "name", sense.name),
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
  return element("article", "card", heading, words, ...examples, ...tools);
}

function corrections({ name: id }, senses, correct) {
  const name = Object.assign(element("input", ""), { required: true, size: 12, ariaLabel: `A name for ${id}` });
  const naming = element("form", "tools", name, element("button", "", "Name"));
  const options = senses.filter((each) => each.id !== id).map((each) => new Option(`${each.id} ${each.label}`, each.id));
  const other = Object.assign(element("select", "", ...options), { ariaLabel: `The sense to merge ${id} with` });
  const merging = element("form", "tools", other, element("button", "", "Merge"));
  const act = (action, more) => correct({ action, senses: [id], ...more });
  const buttons = [button("Split in two", () => act("split")), button("Drop", () => act("drop"))];
  merging.hidden = buttons[1].hidden = !options.length;
  return element(
    "details",
    "",
    element("summary", "", "Correct"),
    onSubmit(naming, () => act("name", { name: name.value })),
    onSubmit(merging, () => act("merge", { senses: [id, other.value] })),
    element("div", "tools", ...buttons),
  );
}

export function showCards(answer, model, correct, showError) {
  const { senses, word, bench, over } = answer;
  const correctOrSay = (correction) => correct(correction).catch(showError);
  const tools = (sense) => [
    ...(bench && !model.obstacle ? [button("Uses", () => openUses(sense.name, answer, model, correct))] : []),
    ...(bench && !bench.obstacle ? [corrections(sense, bench.senses, correctOrSay)] : []),
  ];
  const cards = senses.map((sense) => inColorOf(sense, card(sense, element("footer", "", ...tools(sense)))));
  byId("senses").replaceChildren(...cards);
  byId("obstacle").textContent = word ? [model.obstacle, bench?.obstacle].filter(Boolean).join(" ") : "";
  byId("undo").hidden = !bench?.canUndo;
  byId("undo").onclick = () => correctOrSay({ action: "undo" });

  byId("others").hidden = !over;
  byId("others-title").textContent = `Senses of ${over?.kind === "sentence" ? "the sentence" : over?.title}`;
  byId("other-senses").replaceChildren(...(over?.senses ?? []).map((sense) => card(sense)));
}
