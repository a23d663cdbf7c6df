/** The three stand-ins, made unreliable and forgetful, and the home of a hub that talks to them. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startDiscord } from '../support/discord.ts';
import { makeHub } from '../support/hub.ts';
import { startLark } from '../support/lark.ts';
import { startTelegram } from '../support/telegram.ts';
import { seeded } from './random.ts';
import { relayTo } from './relay.ts';

export async function setStage(seed: number, tally: (what: string) => void) {
  const [telegram, lark, discord] = await Promise.all([startTelegram(), startLark(), startDiscord()]);
  const weather = { callFaults: 0 };
  const retries = [];
  const toldToWait = new Map<string, number>();

  function unreliable(name) {
    const random = seeded(seed, name);
    return {
      fault() {
        if (!random.chance(weather.callFaults)) return undefined;
        const fault = random.pick(['rate-limit', 'server-error', 'drop', 'cut']);
        tally(`call ${fault}`);
        return fault;
      },
      async delay() {
        if (!random.chance(weather.callFaults / 2)) return;
        tally('call delay');
        await sleep(random.between(50, 1500));
      },
    };
  }

  const [forTelegram, forLark, forDiscord] = ['telegram', 'lark', 'discord'].map(unreliable);
  telegram.intercept = forTelegram.delay;
  telegram.fault = ({ at, method, params }) => {
    const key = `${params.chat_id} ${method} ${params.text}`;
    const waitedMs = Math.round(at - toldToWait.get(key));
    if (toldToWait.delete(key)) retries.push({ text: key.slice(0, 80), askedMs: telegram.retryAfter * 1000, waitedMs });
    const fault = forTelegram.fault();
    if (fault === 'rate-limit') toldToWait.set(key, at);
    return fault;
  };
  Object.assign(lark, { fault: forLark.fault, intercept: forLark.delay });
  discord.fault = forDiscord.fault;
  const slowDiscord = await relayTo(discord.settings.apiRoot, forDiscord.delay);

  const without = (world) => (ids) => {
    world.messages = world.messages.filter(({ id }) => !ids.has(String(id)));
    for (const log of [world.previews, world.calls, telegram.calls]) log?.splice(0);
  };
  /** `forget` drops old messages, since a stand-in searches all that it holds. */
  const platforms = [
    { platform: telegram, forget: without(telegram.world) },
    {
      platform: lark,
      forget(ids) {
        for (const id of ids) lark.messages.delete(id);
        for (const log of [lark.calls, lark.drawings]) log.splice(0);
      },
      // The others offer a refused event again by themselves. Lark does after a while, which its stand-in leaves to us.
      retriesAfterMs: 4000,
    },
    { platform: discord, forget: without(discord.world) },
  ];

  const home = await makeHub({
    platforms: [telegram, lark, discord],
    hub: { spares: 1 },
    config: {
      bus: { peers: '*' },
      telegram: { groups: [telegram.group.chat] },
      lark: { groups: [lark.group.chat] },
      discord: { groups: [discord.group.chat], apiRoot: `${slowDiscord.url}/api` },
    },
    bots: { peer: { config: { engine: 'codex', bus: { peers: '*' } } } },
  });

  return {
    home,
    weather,
    retries,
    platforms,
    /** A hub that is killed, or whose disk is full, may never have learnt of a wait. */
    excuseWaits: () => toldToWait.clear(),
    cutConnections(forget: boolean) {
      lark.link.cut();
      if (discord.gateway.listening()) discord.gateway.drop({ forget });
      telegram.server.closeAllConnections();
    },
    async close() {
      slowDiscord.close();
      await home.close();
    },
  };
}
