/** The hub's own share of a warm turn on each platform: the CPU time of its thread, which leaves out engine and stand-in. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startDiscord } from '../test/support/discord.ts';
import { startHub } from '../test/support/hub.ts';
import { startLark } from '../test/support/lark.ts';
import { startTelegram } from '../test/support/telegram.ts';
import { timeTurn } from './chatting.ts';
import { cpuMs, ms, type Row, sideBySide } from './measuring.ts';

const TURNS = 31;
const SETTLE_MS = 200;

export async function measure(): Promise<Row[]> {
  const platforms = [await startTelegram(), await startLark(), await startDiscord()];
  const hub = await startHub({ platforms });
  try {
    const share = (platform) => async () => {
      const before = cpuMs(hub.pid);
      await timeTurn(hub.model, platform);
      await sleep(SETTLE_MS);
      return cpuMs(hub.pid) - before;
    };
    const [telegram, lark, discord] = await sideBySide(TURNS, ...platforms.map(share));
    return [
      ms('The hub’s share of a warm Lark turn', lark, 'Telegram', telegram, 1.5),
      ms('The hub’s share of a warm Discord turn', discord, 'Telegram', telegram),
    ];
  } finally {
    await hub.close();
  }
}
