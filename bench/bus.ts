/** What the bus adds to a turn, through MCP and the real Codex on a scripted model. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startHub } from '../test/support/hub.ts';
import { median, timed } from './measuring.ts';

const PEERS = ['p1', 'p2', 'p3', 'p4', 'p5'];
const HOPS = 60;
const FANS = 5;
const MODEL_MS = 1000;
const HOP_LIMIT_MS = 5;

export async function measure() {
  const setup = { config: { engine: 'codex', bus: { peers: '*' } } };
  const hub = await startHub({ ...setup, bots: Object.fromEntries(PEERS.map((name) => [name, setup])) });
  try {
    const [asker, peer] = [await hub.mcp(), await hub.mcp({ bot: 'p1' })];
    const prompt = 'Say something.';
    const ask = (bot: string) => asker.call('bus_ask', { bot, prompt });
    const direct = () => peer.call('turn_run', { prompt, conversation: 'direct' });
    const fan = async () => {
      const { status, failed } = await asker.call('bus_fan', { prompt, peers: PEERS });
      if (status !== 'done') throw new Error(`The fan failed: ${JSON.stringify(failed)}`);
    };
    await Promise.all([fan(), direct()]);

    const fans: number[] = [];
    const alone: number[] = [];
    hub.model.fallback = () => ({ text: 'Something.', after: sleep(MODEL_MS) });
    for (const name of PEERS) alone.push(await timed(() => ask(name)));
    for (let round = 0; round < FANS; round++) fans.push(await timed(fan));

    // In pairs and in turn first, so that the machine's drift and a growing history weigh on both alike.
    const added: number[] = [];
    hub.model.fallback = 'Something.';
    for (let round = 0; round < HOPS; round++) {
      const before = round % 2 ? await timed(direct) : undefined;
      const hop = await timed(() => ask('p1'));
      added.push(hop - (before ?? (await timed(direct))));
    }
    return [
      {
        name: 'Time that a hop adds to a warm turn',
        value: median(added),
        unit: 'ms',
        against: 'the allowance',
        base: HOP_LIMIT_MS,
        target: 1,
      },
      {
        name: 'A fan over five warm peers whose model takes 1 s',
        value: median(fans),
        unit: 'ms',
        against: 'the slowest peer alone',
        base: Math.max(...alone),
        target: 1.2,
      },
    ];
  } finally {
    await hub.close();
  }
}
