/** What moving a large file, and transcribing a long recording, cost the hub. Memory is read from Linux's /proc. */
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chatOn } from '../test/support/chat.ts';
import { startHub } from '../test/support/hub.ts';
import { startLark } from '../test/support/lark.ts';
import { startTelegram } from '../test/support/telegram.ts';
import { openLocalChat, startTranscribers, tones } from '../test/support/voice.ts';
import { startWeb } from '../test/support/web.ts';
import { median, type Row, residentMb } from './measuring.ts';

const MB = 2 ** 20;
const MEMORY_BUDGET_MB = 30;
/** A delay under this feels like none. */
const DELAY_BUDGET_MS = 100;
const RECOGNISER_MS = 400;

/** How far the hub's memory rises above where it was. */
async function riseDuring(hub, work) {
  const before = residentMb(hub.pid);
  let peak = before;
  const look = () => {
    peak = Math.max(peak, residentMb(hub.pid));
  };
  const sampler = setInterval(look, 5);
  await work.finally(() => clearInterval(sampler));
  look();
  return peak - before;
}

const memoryRow = (name, value): Row => ({
  name: `${name}: rise in the hub's memory`,
  value,
  unit: 'MB',
  against: 'the budget',
  base: MEMORY_BUDGET_MB,
  target: 1,
});

async function sendIn(hub, platform, bytes) {
  hub.model.fallback = `Got ${bytes.length} bytes.`;
  await chatOn(platform).ask('', hub.model.fallback, { file: { kind: 'file', name: 'data.bin', bytes } });
  const path = /Attached file: (.*)\]/.exec(hub.model.requests.at(-1).input)[1];
  return () => readFileSync(path);
}

async function sendOut(hub, web, bytes) {
  const chat = chatOn(web);
  chat.say(hub.model.script({ tool: 'send_file', input: { path: `${bytes.length}.bin` } }, 'Sent.').text);
  const [{ file }] = await Promise.all([chat.seesFile(`${bytes.length}.bin`), chat.sees('Sent.')]);
  return () => file.bytes;
}

/** Each has a hub of its own, which has moved one small file, so that no earlier peak hides this one. */
async function measureMove(name, channel, move, bytes): Promise<Row[]> {
  const [telegram, lark, web] = [await startTelegram(), await startLark(), startWeb()];
  const people = telegram.addOwners(400);
  const hub = await startHub({ platforms: channel === 'lark' ? [telegram, lark] : [telegram] });
  /** Each comes from another chat, since Telegram paces the messages to one. */
  async function statusTimes(goOn) {
    const times = [];
    while (goOn(times) && people.length) {
      const began = performance.now();
      await chatOn(telegram, { from: people.pop() }).ask('/status', /./);
      times.push(performance.now() - began);
      await sleep(50);
    }
    return times;
  }
  try {
    await openLocalChat(hub, web);
    const platform = { lark, web }[channel];
    const small = bytes.subarray(0, 1000);
    for (const each of [small, bytes]) writeFileSync(join(hub.workspace, `${each.length}.bin`), each);
    await move(hub, platform, small);
    const idle = median(await statusTimes((times) => times.length < 15));

    let over = false;
    const moving = move(hub, platform, bytes).finally(() => {
      over = true;
    });
    const [rise, busy] = await Promise.all([riseDuring(hub, moving), statusTimes(() => !over)]);
    if (!(await moving)().equals(bytes)) throw new Error(`${name}: the bytes differ.`);
    const delay = { value: Math.max(0, median(busy) - idle), unit: 'ms', base: DELAY_BUDGET_MS, target: 1 };
    return [memoryRow(name, rise), { name: `${name}: median delay to other chats`, against: 'the budget', ...delay }];
  } finally {
    web.close();
    await hub.close();
    if (channel !== 'lark') await lark.close();
  }
}

async function measureRecording(): Promise<Row[]> {
  const services = await startTranscribers();
  const hub = await startHub({ config: { voice: { server: services.server } } });
  try {
    writeFileSync(join(hub.workspace, 'note.flac'), tones(1));
    writeFileSync(join(hub.workspace, 'meeting.flac'), tones(60));
    const { call } = await hub.mcp();
    await call('transcribe', { path: 'note.flac' });
    services.intercept = () => sleep(RECOGNISER_MS);
    async function timed(voice) {
      hub.editConfig((config) => Object.assign(config.voice, { chunkSeconds: 10, ...voice }));
      const began = performance.now();
      await call('transcribe', { path: 'meeting.flac' });
      return performance.now() - began;
    }
    const value = await timed({});
    const base = await timed({ concurrency: 1 });
    const name = `A long recording, with a recogniser that takes ${RECOGNISER_MS} ms a chunk`;
    return [{ name, value, unit: 'ms', against: 'one chunk at a time', base, target: 0.5 }];
  } finally {
    await hub.close();
    services.close();
  }
}

export async function measure(): Promise<Row[]> {
  const bytes = randomBytes(100 * MB);
  return [
    ...(await measureMove('100 MB in by the local chat', 'web', sendIn, bytes)),
    ...(await measureMove('100 MB out by the local chat', 'web', sendOut, bytes)),
    ...(await measureMove('100 MB in by Lark', 'lark', sendIn, bytes)),
    ...(await measureRecording()),
  ];
}
