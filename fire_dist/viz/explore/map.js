// The map: a field as filled outlines, with marks that keep their size at any zoom.

import { byId, element, inColorOf, link, svgElement } from "./dom.js";
import { listen } from "./gestures.js";
import { Space } from "./labels.js";

const SMALLEST_VIEW = 1 / 12;
const REACH = 0.14; // of a label from its place, as a share of the map's side

const map = byId("map");
const view = { x: 0, y: 0, size: 1 }; // the part of the unit square that is shown
let marks = []; // the most important first

const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

function arrange() {
  const side = map.clientWidth;
  const space = new Space(side);
  const [zoom, corner] = [byId("zoom").getBoundingClientRect(), map.getBoundingClientRect()];
  const { width, height } = zoom;
  space.taken.push({ x: zoom.x - corner.x + width / 2, y: zoom.y - corner.y + height / 2, width, height });

  const lines = [];
  for (const { node, size, x, y, color, reach } of marks) {
    const spot = { x: ((x - view.x) / view.size) * side, y: ((y - view.y) / view.size) * side };
    const hasDot = color && space.holds(spot);
    if (hasDot) {
      lines.push(svgElement("circle", { cx: spot.x, cy: spot.y, r: 3, fill: color }));
      space.taken.push({ ...spot, width: 4, height: 4 });
    }
    const box = space.holds(spot) && space.take({ ...spot, ...size }, reach * side);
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

function drawFields({ field, overlay, shades }) {
  const filled = field.map(({ path }, index) => {
    const outline = svgElement("path", { d: path });
    outline.style.fill = shadeAt(shades, (index + 1) / field.length);
    return outline;
  });
  const lines = overlay.map(({ path }) => svgElement("path", { d: path, class: "overlay" }));
  byId("field").replaceChildren(...filled, ...lines);
}

// The cards have the same links, so the keyboard passes over these.
function marksOf({ map: { peaks, otherPeaks, labels, regions }, senses }) {
  const forThePointer = (node) => Object.assign(node, { tabIndex: -1 });
  const peak = (spot, index) => {
    const badge = inColorOf(senses[index], link(senses[index].query, "badge", index + 1));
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
  const region = (spot) => ({ ...spot, node: element("span", "region", spot.text), reach: 0 });
  return [...peaks.map(peak), ...otherPeaks.map(otherPeak), ...labels.map(label), ...regions.map(region)];
}

function showLegend({ map: { field, overlay, regions, shades }, over }) {
  for (const id of ["scale", "peak-key", "about-fields"]) byId(id).hidden = !field.length;
  byId("about-vectors").hidden = field.length > 0;
  byId("region-key").hidden = !regions.length;
  byId("overlay-key").hidden = !overlay.length;
  byId("overlay-name").textContent = over?.title;
  byId("shades").style.background = `linear-gradient(to right, ${shades})`;
  byId("lowest").textContent = field.at(0)?.level.toFixed(1);
  byId("highest").textContent = field.at(-1)?.level.toFixed(1);
}

export function showMap(answer) {
  drawFields(answer.map);
  showLegend(answer);
  marks = marksOf(answer);
  byId("marks").replaceChildren(...marks.map(({ node }) => node));
  for (const mark of marks) mark.size = { width: mark.node.offsetWidth, height: mark.node.offsetHeight };
  Object.assign(view, { x: 0, y: 0, size: 1 });
  arrange();
}

listen(map, change);
new ResizeObserver(arrange).observe(map);
