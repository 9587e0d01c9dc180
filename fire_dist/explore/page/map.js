// The map: a field as filled outlines, with marks that keep their size at any zoom.

import { byId, element, inColorOf, link, svgElement } from "./dom.js";
import { listen } from "./gestures.js";
import { Space } from "./labels.js";

const SMALLEST_VIEW = 1 / 12;
const REACH = 0.14; // of a label from its place, as a share of the map's side
const REGION_REACH = 0.02;
const FINER_NAMES = 1.35; // they come a little before their zoom is reached

const map = byId("map");
const view = { x: 0, y: 0, size: 1 }; // the part of the unit square that is shown
let marks = []; // the most important first
let mapped = null; // the title of the first query. The zoom stays as long as that does

const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

function arrange() {
  const side = map.clientWidth;
  const space = new Space(side);
  const [buttons, corner] = [byId("zoom").getBoundingClientRect(), map.getBoundingClientRect()];
  const { width, height } = buttons;
  space.taken.push({ x: buttons.x - corner.x + width / 2, y: buttons.y - corner.y + height / 2, width, height });

  const lines = [];
  for (const { node, size, x, y, color, reach, zoom = 1 } of marks) {
    const spot = { x: ((x - view.x) / view.size) * side, y: ((y - view.y) / view.size) * side };
    const hasDot = color && space.holds(spot);
    if (hasDot) {
      lines.push(svgElement("circle", { cx: spot.x, cy: spot.y, r: 3, fill: color }));
      space.taken.push({ ...spot, width: 4, height: 4 });
    }
    const box = zoom * view.size <= FINER_NAMES && space.holds(spot) && space.take({ ...spot, ...size }, reach * side);
    node.style.visibility = box ? "" : "hidden";
    if (!box) continue;
    node.style.translate = `${box.x - size.width / 2}px ${box.y - size.height / 2}px`;
    const ends = { x1: spot.x, y1: spot.y, x2: box.x, y2: box.y };
    if (hasDot) lines.push(svgElement("line", { ...ends, stroke: color, "stroke-width": 0.6 }));
  }
  byId("lines").replaceChildren(...lines);
  byId("field").setAttribute("viewBox", `${view.x} ${view.y} ${view.size} ${view.size}`);
}

function change(from, to, factor) {
  const size = clamp(view.size / factor, SMALLEST_VIEW, 1);
  for (const axis of ["x", "y"]) {
    view[axis] = clamp(view[axis] + from[axis] * view.size - to[axis] * size, 0, 1 - size);
  }
  view.size = size;
  arrange();
}

function shadeAt(shades, share) {
  const place = share * (shades.length - 1);
  const below = Math.min(Math.floor(place), shades.length - 2);
  return `color-mix(in srgb, ${shades[below + 1]} ${100 * (place - below)}%, ${shades[below]})`;
}

function drawFields({ field, overlay }) {
  const filled = (field?.layers ?? []).map(({ path, shade }) => {
    const outline = svgElement("path", { d: path });
    outline.style.fill = shadeAt(field.shades, shade);
    return outline;
  });
  const lines = overlay.map((path) => svgElement("path", { d: path, class: "overlay" }));
  byId("field").replaceChildren(...filled, ...lines);
}

// The cards have the links that matter, so the keyboard passes over these.
function marksOf({ map: { peaks, otherPeaks, labels, regions }, senses }) {
  const forThePointer = (node) => Object.assign(node, { tabIndex: -1 });
  const peak = (spot, index) => {
    const badge = inColorOf(senses[index], link(senses[index].query, "badge", senses[index].number));
    badge.title = senses[index].name;
    return { ...spot, node: forThePointer(badge), reach: REACH };
  };
  const otherPeak = (spot) => {
    const node = forThePointer(link(spot.text, "label other-peak", spot.text));
    return { ...spot, node, color: "#222", reach: REACH };
  };
  const label = (spot) => {
    const [node, { color }] = [forThePointer(link(spot.text, "label", spot.text)), senses[spot.sense]];
    node.style.color = color;
    return { ...spot, node, color, reach: REACH };
  };
  const region = (spot) => {
    const node = forThePointer(link(spot.words.join(" + "), "region", spot.words.join(", ")));
    node.classList.toggle("under-peak", spot.isUnderPeak);
    return spot.isUnderPeak ? { ...spot, node, zoom: 1, reach: 1 } : { ...spot, node, reach: REGION_REACH };
  };
  const named = (isUnderPeak) => regions.filter((spot) => spot.isUnderPeak === isUnderPeak).map(region);
  return [...peaks.map(peak), ...named(true), ...otherPeaks.map(otherPeak), ...labels.map(label), ...named(false)];
}

function showLegend({ map: { field, overlay, regions }, senses, over }) {
  for (const id of ["scale", "peak-key", "about-fields"]) byId(id).hidden = !field;
  byId("about-vectors").hidden = Boolean(field);
  byId("region-key").hidden = !regions.length;
  byId("overlay-key").hidden = !overlay.length;
  byId("overlay-name").textContent = over?.title;
  inColorOf(senses[0], byId("dot-key"));
  inColorOf(senses[0], byId("peak-key")).firstChild.textContent = senses[0].number;
  if (!field) return;
  byId("shades").style.background = `linear-gradient(to right, ${field.shades})`;
  byId("zero").hidden = !field.diverges;
  byId("lowest").textContent = field.low.toFixed(1);
  byId("highest").textContent = field.high.toFixed(1);
}

export function showMap(answer) {
  drawFields(answer.map);
  showLegend(answer);
  marks = marksOf(answer);
  byId("marks").replaceChildren(...marks.map(({ node }) => node));
  for (const mark of marks) mark.size = { width: mark.node.offsetWidth, height: mark.node.offsetHeight };
  if (mapped !== answer.title) Object.assign(view, { x: 0, y: 0, size: 1 });
  mapped = answer.title;
  arrange();
}

listen(map, change, () => view.size === 1);
new ResizeObserver(arrange).observe(map);
