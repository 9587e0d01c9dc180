// The mouse, fingers and keys on the map. Places and moves are shares of the map's side.

const CENTRE = { x: 0.5, y: 0.5 };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 };
const SHORTEST_DRAG = 0.01;

// `change(from, to, factor)` must bring what lies at `from` to `to`, and zoom by the factor.
export function listen(map, change, isWhole) {
  function placeOf({ clientX, clientY }) {
    const { left, top, width } = map.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / width };
  }

  function pinchOf(touches) {
    const [a, b] = [...touches].map(placeOf);
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) };
  }

  let pinch = null;
  function onTouch(event) {
    const before = pinch;
    pinch = event.touches.length === 2 ? pinchOf(event.touches) : null;
    if (pinch && event.cancelable) event.preventDefault();
    if (pinch && before) change(before, pinch, pinch.span / before.span);
  }
  for (const name of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
    map.addEventListener(name, onTouch, { passive: false });
  }

  let held = null;
  let dragged = 0;
  map.addEventListener("pointerdown", (event) => {
    [held, dragged] = [event.pointerType === "touch" ? null : placeOf(event), 0];
  });
  window.addEventListener("pointermove", (event) => {
    if (!held || !event.buttons) return (held = null);
    const place = placeOf(event);
    dragged += Math.hypot(place.x - held.x, place.y - held.y);
    change(held, place, 1);
    held = place;
  });
  map.addEventListener("dragstart", (event) => event.preventDefault());
  map.addEventListener("click", (event) => dragged > SHORTEST_DRAG && event.preventDefault());

  function onWheel(event) {
    // Over the whole map the page scrolls down, and back up. A pinch comes with ctrlKey.
    if (isWhole() && !event.ctrlKey && (event.deltaY > 0 || scrollY > 0)) return;
    event.preventDefault();
    change(placeOf(event), placeOf(event), Math.exp(-event.deltaY / 400));
  }
  map.addEventListener("wheel", onWheel, { passive: false });

  const zoom = (factor) => change(CENTRE, CENTRE, factor);
  map.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ZOOM_KEYS) zoom(ZOOM_KEYS[event.key]);
    else if (event.key in ARROWS) {
      const [x, y] = ARROWS[event.key].map((step) => 0.5 + step / 10);
      change(CENTRE, { x, y }, 1);
    } else return;
    event.preventDefault();
  });
  map.querySelector("#zoom-in").onclick = () => zoom(ZOOM_KEYS["+"]);
  map.querySelector("#zoom-out").onclick = () => zoom(ZOOM_KEYS["-"]);
  map.querySelector("#zoom-reset").onclick = () => zoom(0);
}
