// Loaded into the hub under test. On SIGUSR2 it sets the hub's clock from a file and prints the hub's vitals.
const { createHook } = require('node:async_hooks');
const { readdirSync, readFileSync } = require('node:fs');

// Engines keep the true time.
delete process.env.NODE_OPTIONS;

const readOffset = () => Number(readFileSync(process.env.SOAK_CLOCK, 'utf8'));
let offset = readOffset();
const trueNow = Date.now;
Date.now = () => trueNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (target, given, as) => Reflect.construct(target, given.length ? given : [Date.now()], as),
});

// Node lists only the timers that keep a process alive.
const timers = new Set();
createHook({ init: (_id, type, _trigger, timer) => type === 'Timeout' && timers.add(timer) }).enable();

process.on('SIGUSR2', () => {
  offset = readOffset();
  for (const timer of timers) if (timer._destroyed) timers.delete(timer);
  globalThis.gc();
  const { rss, heapUsed } = process.memoryUsage();
  const vitals = {
    rssMb: Math.round(rss / 2 ** 20),
    heapMb: Number((heapUsed / 2 ** 20).toFixed(1)),
    handles: readdirSync('/proc/self/fd').length,
    timers: timers.size,
  };
  process.stdout.write(`${JSON.stringify({ vitals })}\n`);
});
