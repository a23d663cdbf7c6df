// npm run bench [-- SUITE…]: each figure beside its yardstick from the same run.
import { cpus, loadavg } from 'node:os';
import type { Row } from './measuring.ts';

const SUITES: Record<string, () => Promise<{ measure(): Promise<Row[]> }>> = {
  engines: () => import('./engines.ts'),
  channels: () => import('./channels.ts'),
  render: () => import('./render.ts'),
  mcp: () => import('./mcp.ts'),
  cli: () => import('./cli.ts'),
  scale: () => import('./scale.ts'),
  console: () => import('../test/console/first-screens.ts'),
  bus: () => import('./bus.ts'),
  files: () => import('./files.ts'),
  remote: () => import('./remote.ts'),
  logging: () => import('./memory-logging.ts'),
  recall: () => import('./memory-recall.ts'),
  'hit-rate': () => import('./memory-hit-rate.ts'),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
if (!chosen.every((name) => name in SUITES)) {
  console.error(`The suites are: ${Object.keys(SUITES).join(', ')}`);
  process.exit(1);
}

// The SDK's client piles listeners on one signal over thousands of calls, and Node warns of each.
process.removeAllListeners('warning');

const figure = (value: number) => String(Number(value.toPrecision(Math.abs(value) < 100 ? 2 : 3)));

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}\n`);
console.log('| What | Figure | Beside | Ratio | Target |\n|---|---|---|---|---|');
for (const suite of chosen) {
  for (const { name, value, unit, against, base, target } of await (await SUITES[suite]()).measure()) {
    const ratio = value / base;
    const verdict = target === undefined ? '' : `${figure(target)}${ratio > target ? ', **missed**' : ''}`;
    console.log(
      `| ${name} | ${figure(value)} ${unit} | ${against}: ${figure(base)} | ${ratio.toFixed(2)} | ${verdict} |`,
    );
  }
}
