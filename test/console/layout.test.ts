import fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOut } from '../../src/console/browser/layout.ts';

test('every node of any graph gets a place of its own inside the picture', () => {
  const id = fc.integer({ min: 1, max: 30 });
  fc.assert(
    fc.property(fc.uniqueArray(id, { maxLength: 30 }), fc.array(fc.tuple(id, id), { maxLength: 60 }), (ids, links) => {
      const places = [...layOut(ids, links).values()];
      expect(new Set(places.map(({ x, y }) => `${x} ${y}`)).size).toBe(ids.length);
      expect(places.flatMap(({ x, y }) => [x, y]).filter((value) => !(value >= 0 && value <= 1))).toEqual([]);
    }),
    { seed: 1, numRuns: 60 },
  );
});
