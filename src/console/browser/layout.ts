export interface Point {
  x: number;
  y: number;
}

const ROUNDS = 150;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Keeps parts that no link joins from drifting apart. */
const GRAVITY = 0.35;

/** Places nodes in the unit square, linked ones close together. The same graph always gives the same picture. */
export function layOut(ids: number[], links: [number, number][]): Map<number, Point> {
  const bodies = ids.map((id, index) => {
    const [radius, angle] = [Math.sqrt(index + 0.5), index * GOLDEN_ANGLE];
    return { id, x: radius * Math.cos(angle), y: radius * Math.sin(angle), dx: 0, dy: 0 };
  });
  const byId = new Map(bodies.map((body) => [body.id, body]));
  type Body = (typeof bodies)[number];
  const push = (a: Body, b: Body, strength: (squared: number) => number) => {
    const [x, y] = [a.x - b.x, a.y - b.y];
    const force = strength(x * x + y * y + 1e-6);
    a.dx += x * force;
    a.dy += y * force;
    b.dx -= x * force;
    b.dy -= y * force;
  };
  const repel = (squared: number) => 1 / squared;
  const attract = (squared: number) => -Math.sqrt(squared) / 2;

  for (let round = 0; round < ROUNDS; round++) {
    for (const a of bodies) for (const b of bodies) if (a.id < b.id) push(a, b, repel);
    for (const [from, to] of links) {
      const [a, b] = [byId.get(from), byId.get(to)];
      if (a && b) push(a, b, attract);
    }
    for (const body of bodies) {
      const [dx, dy] = [body.dx - body.x * GRAVITY, body.dy - body.y * GRAVITY];
      const step = Math.min(0.2, (1 - round / ROUNDS) / Math.hypot(dx, dy));
      Object.assign(body, { x: body.x + dx * step, y: body.y + dy * step, dx: 0, dy: 0 });
    }
  }

  const scale = (axis: keyof Point) => {
    const values = bodies.map((body) => body[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value: number) => (high > low ? (value - low) / (high - low) : 0.5);
  };
  const [scaleX, scaleY] = [scale('x'), scale('y')];
  return new Map(bodies.map(({ id, x, y }) => [id, { x: scaleX(x), y: scaleY(y) }]));
}
