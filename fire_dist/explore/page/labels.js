// Places for labels, so that none hides another. All is in pixels, and a box is its centre and size.

const DIRECTIONS = 16;
const RING = 9;

function overlap(a, b) {
  const [dx, dy] = [Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
  return dx < (a.width + b.width) / 2 + 2 && dy < (a.height + b.height) / 2 + 1;
}

function* boxesAround({ x, y, width, height }, reach) {
  yield { x, y, width, height };
  for (let distance = RING / 2; distance <= reach; distance += RING) {
    for (let turn = 0; turn < DIRECTIONS; turn++) {
      const angle = (2 * Math.PI * turn) / DIRECTIONS;
      const [dx, dy] = [Math.cos(angle) * (distance + width / 2), Math.sin(angle) * (distance + height / 2)];
      yield { x: x + dx, y: y + dy, width, height };
    }
  }
}

export class Space {
  taken = [];

  constructor(side) {
    this.side = side;
  }

  holds({ x, y, width = 0, height = 0 }) {
    const half = this.side / 2;
    return Math.abs(x - half) <= half - width / 2 && Math.abs(y - half) <= half - height / 2;
  }

  // Takes the free box that is nearest to the wanted one, within reach. There may be none.
  take(wanted, reach) {
    for (const box of boxesAround(wanted, reach)) {
      if (this.holds(box) && !this.taken.some((other) => overlap(box, other))) {
        this.taken.push(box);
        return box;
      }
    }
  }
}
