// Elements and charts, for the report and the explorer. Users' text only ever becomes a text node.

const [WIDTH, LEFT] = [700, 60];

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(3));
  return element;
}
const html = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" }); // as in Python
const percent = (share) => `${WHOLE.format(100 * share)}%`;
const number = (value) => value.toLocaleString("en");
const uses = (count) => `${number(count)} ${count === 1 ? "use" : "uses"}`;
const slotOf = (periods) => (WIDTH - LEFT) / periods.length;
const tick = (y, text) => [
  svg("line", { x1: LEFT, x2: WIDTH, y1: y, y2: y, stroke: "#ddd" }),
  svg("text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, text),
];

export function sharesChart({ periods, isOrdered, colors, counts, labels, shares, intervals }) {
  const slot = slotOf(periods);
  const xOf = (period) => LEFT + slot * (period + 0.5);
  const yOf = (share) => 190 - 180 * share;
  const used = [...counts.keys()].filter((period) => shares[period].some(Boolean));
  const marks = labels.map((label, sense) => {
    const color = colors[sense % colors.length];
    const aside = isOrdered ? 0 : slot * 0.5 * (sense / (labels.length - 1) - 0.5);
    const path = (value) => used.map((period) => `${xOf(period) + aside},${yOf(value(period))}`);
    const middle = path((period) => shares[period][sense]);
    const [lows, highs] = [0, 1].map((end) => (intervals ? path((p) => intervals[p][sense][end]) : []));
    const spread = isOrdered
      ? [
          svg("polygon", { points: [...lows, ...highs.reverse()].join(" "), fill: color, opacity: 0.15 }),
          svg("polyline", { points: middle.join(" "), fill: "none", stroke: color, "stroke-width": 2 }),
        ]
      : lows.map((low, i) => svg("polyline", { points: `${low} ${highs[i]}`, stroke: color }));
    const dots = used.map((period) => {
      const range = intervals ? ` (${intervals[period][sense].map(percent).join(" to ")})` : "";
      const title = `${periods[period]}, ${label}: ${percent(shares[period][sense])}${range}`;
      const at = { cx: xOf(period) + aside, cy: yOf(shares[period][sense]) };
      return svg("circle", { ...at, r: Math.min(4, slot / 2), fill: color }, svg("title", {}, title));
    });
    return [spread, dots];
  });
  const ticks = [0, 0.5, 1].map((share) => tick(yOf(share), percent(share)));
  return svg("svg", { class: "shares", viewBox: `0 0 ${WIDTH} 200` }, ticks, marks);
}

export function ratesChart({ periods, tokens, counts }) {
  const slot = slotOf(periods);
  const rates = counts.map((count, period) => (1e6 * count) / tokens[period]);
  const most = Math.max(...rates, 1);
  const step = Math.ceil(rates.length / 30);
  const bars = rates.map((rate, period) => {
    const [x, height, name] = [LEFT + slot * (period + 0.5), (70 * rate) / most, periods[period]];
    const box = { x: x - 0.35 * slot, y: 80 - height, width: 0.7 * slot, height, fill: "#999" };
    const slanted = { x, y: 94, "text-anchor": "end", transform: `rotate(-30 ${x} 94)` };
    return [
      svg("rect", box, svg("title", {}, `${name}: ${uses(counts[period])}`)),
      period % step ? [] : svg("text", slanted, name.slice(0, 18)),
    ];
  });
  const ticks = [tick(80, "0"), tick(10, number(Math.round(most)))];
  return svg("svg", { class: "rates", viewBox: `0 0 ${WIDTH} 145` }, ticks, bars);
}

function fieldChart({ title, shades, words, places, labels }) {
  const canvas = html("canvas", { width: shades.length, height: shades.length });
  const pen = canvas.getContext("2d");
  shades.forEach((line, y) =>
    line.forEach((shade, x) => {
      pen.fillStyle = `hsl(40 92% ${100 - 0.4 * shade}%)`;
      pen.fillRect(x, shades.length - 1 - y, 1, 1);
    }),
  );
  const scaled = ([x, y]) => [300 * x, 300 * (1 - y)];
  const marks = words.map((word, i) => {
    const [[x1, y1], [x2, y2]] = [scaled(places[i]), scaled(labels[i])];
    return [
      svg("line", { x1, y1, x2, y2, stroke: "#0003" }),
      svg("circle", { cx: x1, cy: y1, r: 2.5 }),
      svg("text", { x: x2, y: y2 + 4, "text-anchor": "middle" }, word),
    ];
  });
  const picture = svg("image", { href: canvas.toDataURL(), width: 300, height: 300 });
  return html("figure", {}, svg("svg", { viewBox: "0 0 300 300" }, picture, marks), html("figcaption", {}, title));
}
