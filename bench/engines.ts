/** A Telegram turn through the hub, beside the same engine driven through its adapter with no hub in between. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '../src/core/timing.ts';
import { ENGINES } from '../src/hub/parts.ts';
import { ACP_FORMATS, acpLaunch } from '../test/support/acp.ts';
import { engineLaunch } from '../test/support/engines.ts';
import { makeTempFolder, removeFolder } from '../test/support/folders.ts';
import { startHub } from '../test/support/hub.ts';
import { startModel } from '../test/support/model.ts';
import { memoryLog, memoryStore } from '../test/support/ports.ts';
import { startTelegram } from '../test/support/telegram.ts';
import { PAUSE_MS, quickPrompt, timeTurn } from './chatting.ts';
import { median, ms, type Row, sideBySide, timed } from './measuring.ts';

const WARM_TURNS = 21;
const NEW_CHATS = 3;
const ALLOWANCE_MS = 10;

async function measureEngine(name: string): Promise<Row[]> {
  const definition = ENGINES.builtIn.find((engine) => engine.name === name);
  const [model, telegram, folder] = [await startModel(...ACP_FORMATS), await startTelegram(), makeTempFolder()];
  const launchIn = (sub) =>
    (name === 'claude' || name === 'codex' ? engineLaunch : acpLaunch)(name, model, `${folder}/${sub}`);
  const newcomers = telegram.addOwners(NEW_CHATS);
  const hub = await startHub({
    model,
    platforms: [telegram],
    config: { engine: name, engines: { [name]: launchIn('hub') } },
    hub: { spares: 1 },
  });
  const engine = await definition.load({ store: memoryStore(), folder, log: memoryLog() });
  try {
    const mcp = await hub.call('token_create', { name: 'direct' });
    const options = {
      launch: { args: [], ...launchIn('direct') },
      cwd: hub.workspace,
      trusted: true,
      mcp,
      extraServers: {},
      instructions: '',
    };
    let answered = deferred();
    let ended = deferred();
    let session;
    const ask = () => {
      [answered, ended] = [deferred(), deferred()];
      session.run(
        { kind: 'prompt', prompt: { text: quickPrompt(model).text, images: [], typedByOwner: true } },
        { instructions: '', mode: 'ask' },
      );
      return answered.promise;
    };
    const hear = (event) => {
      if (event.type === 'message' && event.final) answered.resolve();
      if (event.type === 'end') ended.resolve();
    };

    await timeTurn(model, telegram);
    const [cold, spare]: number[][] = [[], []];
    for (const newcomer of newcomers) {
      await session?.close();
      // Long enough for the hub's next spare to be ready.
      await sleep(2000 + 2 * (cold.at(-1) ?? 3000));
      spare.push(await timeTurn(model, telegram, newcomer));
      await sleep(2000 + 2 * (cold.at(-1) ?? 3000));
      cold.push(
        await timed(async () => {
          session = await engine.open(options, hear);
          await ask();
        }),
      );
      await ended.promise;
    }
    const direct = async () => {
      await sleep(PAUSE_MS);
      const took = await timed(ask);
      await ended.promise;
      return took;
    };
    const [through, alone] = await sideBySide(WARM_TURNS, () => timeTurn(model, telegram), direct);
    return [
      ms(`${definition.title}: warm turn`, through, 'driven directly', alone, (alone + ALLOWANCE_MS) / alone),
      ms(`${definition.title}: new chat with a spare`, median(spare), 'cold start', median(cold), 0.5),
    ];
  } finally {
    await engine.close();
    await hub.close();
    removeFolder(folder);
  }
}

export async function measure(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const name of process.env.ENGINES?.split(',') ?? ['claude', 'codex', 'kimi', 'opencode', 'gemini'])
    rows.push(...(await measureEngine(name)));
  return rows;
}
