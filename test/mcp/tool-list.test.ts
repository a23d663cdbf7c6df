import { expect, test } from 'vitest';
import { CAPABILITIES } from '../../src/hub/parts.ts';
import { listingOf } from '../../src/mcp/registry.ts';

test('with everything configured, an engine’s tool list stays under 24 KB', () => {
  const offered = CAPABILITIES.flatMap(({ tools = [] }) => tools).filter(
    ({ forPeople, right }) => !forPeople && right !== 'admin' && right !== 'drive',
  );
  expect(offered.length).toBeGreaterThan(40);
  expect(Buffer.byteLength(JSON.stringify(offered.map(listingOf)))).toBeLessThan(24_000);
});
