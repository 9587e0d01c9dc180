const byId = (id) => document.getElementById(id);
const [plot, input, error, title, senses] = ["plot", "query", "error", "title", "senses"].map(byId);
const MARGIN = 32;
let shown = null; // the scene on display
let latest = 0; // answers can overtake each other

// Plotly reads a little HTML in its labels.
const asText = (word) =>
  word.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function traces(scene) {
  const { neighbors, points, masses } = scene;
  const heaviest = Math.max(...masses) || 1;
  return [
    {
      type: "heatmap",
      x: scene.xs,
      y: scene.ys,
      z: scene.field,
      zmin: scene.limits[0],
      zmax: scene.limits[1],
      zsmooth: "best",
      showscale: false,
      hovertemplate: "field %{z:.2f}<extra></extra>",
      colorscale: scene.shades.map((shade, i) => [i / (scene.shades.length - 1), shade]),
    },
    {
      mode: "markers",
      x: points.map((p) => p[0]),
      y: points.map((p) => p[1]),
      customdata: masses,
      marker: {
        symbol: "star-open",
        color: "#222",
        size: masses.map((mass) => 6 + (10 * mass) / heaviest),
      },
      hovertemplate: "own point, mass %{customdata:.2f}<extra></extra>",
    },
    {
      mode: "markers",
      x: neighbors.map((n) => n.x),
      y: neighbors.map((n) => n.y),
      marker: {
        size: 9,
        color: neighbors.map((n) => scene.senses[n.sense].color),
        line: { color: "white", width: 1 },
      },
      hovertext: neighbors.map((n) => `${asText(n.word)}: similarity ${n.similarity.toFixed(2)}`),
      hoverinfo: "text",
    },
  ];
}

function layout(scene) {
  const side = plot.clientWidth - 2 * MARGIN;
  const axis = (values) => ({
    range: [values[0], values.at(-1)],
    showgrid: false,
    zeroline: false,
  });
  return {
    width: plot.clientWidth,
    height: plot.clientWidth,
    margin: { l: MARGIN, r: MARGIN, t: MARGIN, b: MARGIN },
    xaxis: axis(scene.xs),
    yaxis: { ...axis(scene.ys), scaleanchor: "x" },
    showlegend: false,
    dragmode: "pan",
    // Far labels first, so that their lines pass under the near ones.
    annotations: scene.neighbors
      .toSorted((a, b) => Math.hypot(...b.offset) - Math.hypot(...a.offset))
      .map((n) => ({
        name: n.word,
        x: n.x,
        y: n.y,
        ax: n.offset[0] * side,
        ay: -n.offset[1] * side,
        text: asText(n.word),
        captureevents: true,
        font: { size: scene.letter * side, color: scene.senses[n.sense].color },
        bgcolor: "rgba(255,255,255,0.94)",
        borderpad: 0,
        arrowhead: 0,
        arrowwidth: 0.7,
        arrowcolor: scene.senses[n.sense].color,
        standoff: 4,
      })),
  };
}

function senseSection(sense) {
  const section = element("section");
  section.style.color = sense.color;
  const place = sense.place.map((x) => x.toFixed(1)).join(", ");
  section.append(
    element("h2", {
      textContent: `A weight of ${Math.round(100 * sense.weight)}%, around (${place})`,
    }),
    ...sense.words
      .slice(0, 18)
      .map((word) => element("button", { textContent: word, onclick: () => go(word) })),
  );
  return section;
}

async function draw(scene) {
  shown = scene;
  title.textContent = scene.title;
  senses.replaceChildren(...scene.senses.map(senseSection));
  await Plotly.newPlot(plot, traces(scene), layout(scene), {
    scrollZoom: true,
    displayModeBar: false,
    doubleClick: "reset",
  });
  plot.on("plotly_clickannotation", ({ annotation }) => go(annotation.name));
  plot.on(
    "plotly_click",
    ({ points: [point] }) => point.curveNumber === 2 && go(scene.neighbors[point.pointIndex].word),
  );
}

async function show() {
  const request = ++latest;
  input.value = new URLSearchParams(location.search).get("q") ?? "";
  const answer = await fetch(`/api/scene${location.search}`)
    .then((response) => response.json())
    .catch(() => ({ error: "No answer: is fire-dist explore still running?" }));
  if (request !== latest) return;
  error.textContent = answer.error ?? "";
  if (!answer.error) await draw(answer);
}

function go(query) {
  history.pushState(null, "", `?${new URLSearchParams({ q: query })}`);
  show();
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  go(input.value);
};
window.onpopstate = show;
window.onresize = () => shown && draw(shown);
show();
