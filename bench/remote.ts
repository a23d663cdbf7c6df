/** Engines on workers: what the broker adds to a turn, how workers add up, and what a turn costs the hub. */
import { randomUUID } from 'node:crypto';
import { Worker } from '../src/engines/remote/worker.ts';
import { until } from '../test/support/changes.ts';
import { startHub } from '../test/support/hub.ts';
import { makeWorker, startBroker } from '../test/support/nats.ts';
import { memoryLog } from '../test/support/ports.ts';
import { startTelegram } from '../test/support/telegram.ts';
import { timeTurn } from './chatting.ts';
import { cpuMs, ms, type Row, residentMb, sideBySide, timed } from './measuring.ts';

const MOST_ADDED_MS = 10;

/** An engine with no process, which answers after a fixed time. */
const lightEngine = (answerMs: number) => ({
  async open(_options, emit) {
    emit({ type: 'session', id: randomUUID() });
    const answer = () => {
      emit({ type: 'text', text: 'Done.' });
      emit({ type: 'message', text: 'Done.', final: true });
      emit({ type: 'usage', usage: { inputTokens: 100, outputTokens: 2 } });
      emit({ type: 'end', outcome: 'done' });
    };
    return { run: () => setTimeout(answer, answerMs), close: async () => emit({ type: 'closed' }) };
  },
});

/** A real hub, broker and workers, with that engine on the workers. */
async function withLightWorkers<Result>(
  { count, capacity, answerMs },
  work: (turns: (conversations: number, atOnce: number) => Promise<void>, pid: number) => Promise<Result>,
): Promise<Result> {
  const broker = await startBroker();
  const hub = await startHub({ hub: { nats: broker.settings() } });
  const workers = Array.from({ length: count }, (_, index) => {
    const offer = () => ({ identity: 'light', engines: ['claude'], capacity, home: '/light', roots: [] });
    const host = { name: `light${index}`, log: memoryLog(), offer, engine: async () => lightEngine(answerMs) };
    return new Worker(broker.settings(), { ...host, launch() {}, servers() {}, prepareFolder() {} } as any);
  });
  try {
    await Promise.all(workers.map((worker) => worker.start()));
    await until(() => hub.output.split('A worker is online').length > count);
    const { call } = await hub.mcp();
    const turns = async (conversations: number, atOnce: number) => {
      const names = Array.from({ length: conversations }, (_, index) => `c${index}`).values();
      const lane = async () => {
        for (const conversation of names) {
          const { answer } = await call('turn_run', { prompt: 'Go.', conversation });
          if (answer !== 'Done.') throw new Error(`A turn ended with: ${answer}`);
        }
      };
      await Promise.all(Array.from({ length: atOnce }, lane));
    };
    return await work(turns, hub.pid);
  } finally {
    await hub.close();
    await Promise.all(workers.map((worker) => worker.stop()));
    await broker.close();
  }
}

async function warmTurn(): Promise<Row> {
  const [broker, near, far] = await Promise.all([startBroker(), startTelegram(), startTelegram()]);
  const local = await startHub({ platforms: [near] });
  const remote = await startHub({ platforms: [far], hub: { nats: broker.settings() } });
  const worker = makeWorker('laptop', broker.settings(), remote.model);
  try {
    await worker.start();
    await until(() => remote.output.includes('A worker is online'));
    const samplers = [() => timeTurn(remote.model, far), () => timeTurn(local.model, near)];
    await sideBySide(3, ...samplers);
    const [there, here] = await sideBySide(31, ...samplers);
    return ms('A warm Claude Code turn on a worker', there, 'on the hub', here, (here + MOST_ADDED_MS) / here);
  } finally {
    await worker.close();
    await Promise.all([local.close(), remote.close()]);
    await broker.close();
  }
}

async function fourWorkers(): Promise<Row> {
  const finish = (count: number) =>
    withLightWorkers({ count, capacity: 3, answerMs: 1000 }, (turns) => timed(() => turns(48, 48)));
  return ms(
    '48 one-second turns on four workers, three at a time each',
    await finish(4),
    'on one',
    await finish(1),
    1 / 3.5,
  );
}

function manyConversations(): Promise<Row[]> {
  return withLightWorkers({ count: 4, capacity: 300, answerMs: 0 }, async (turns, pid) => {
    const cpuPerTurn = async (conversations: number) => {
      await turns(conversations, 10);
      const before = cpuMs(pid);
      for (let done = 0; done < 2000; done += conversations) await turns(conversations, 10);
      return (cpuMs(pid) - before) / 2000;
    };
    await cpuPerTurn(20);
    const [few, small] = [await cpuPerTurn(20), residentMb(pid)];
    const [many, large] = [await cpuPerTurn(1000), residentMb(pid)];
    return [
      ms('The hub’s CPU per remote turn, 1,000 live conversations', many, '20', few, 2),
      { name: 'The hub’s memory, 1,000 live conversations', value: large, unit: 'MB', against: '20', base: small },
    ];
  });
}

export async function measure(): Promise<Row[]> {
  return [await warmTurn(), await fourWorkers(), ...(await manyConversations())];
}
