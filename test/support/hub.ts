/** Runs the built `farhand` in a home of its own, with the real engines on a scripted model. It does not import vitest. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import Sqlite from 'better-sqlite3';
import { reapLeftovers } from '../../src/engines/process/reap.ts';
import { Database } from '../../src/state/database.ts';
import { keyValueStore } from '../../src/state/key-value.ts';
import { HUB_MIGRATIONS } from '../../src/state/schema.ts';
import { changed, until } from './changes.ts';
import { engineLaunch, isolatedEnv } from './engines.ts';
import { makeTempFolder, ROOT, removeFolder } from './folders.ts';
import { startModel } from './model.ts';
import type { Platform } from './platform.ts';

export const FARHAND = join(ROOT, 'bin/farhand.js');

interface BotSetup {
  /** Stand-ins to connect. They are closed with the hub. */
  platforms?: Platform[];
  /** Over the defaults. `engines` and a platform's section are merged key by key. */
  config?: Record<string, any>;
  /** Further lines of `.env`. */
  env?: Record<string, string>;
}

export interface HubSetup extends BotSetup {
  /** Further bots, by name. */
  bots?: Record<string, BotSetup>;
  /** The hub's own config. There is no spare unless `spares` asks for one. */
  hub?: Record<string, unknown>;
  /** Added to the environment of the hub and the CLI. */
  processEnv?: Record<string, string>;
  model?: Awaited<ReturnType<typeof startModel>>;
}

/** After a kill with no restart, engines would go on writing into the folder that is being removed. */
async function endLeftoverEngines(home) {
  const file = join(home, 'hub.db');
  if (!existsSync(file)) return;
  const db = new Database(file, { hub: HUB_MIGRATIONS });
  await reapLeftovers(keyValueStore(db, 'engines')).finally(() => db.close());
}

/** Writes the home and starts nothing: for what must work with no hub. */
export async function makeHub(setup: HubSetup = {}) {
  const folder = makeTempFolder();
  const home = join(folder, 'home');
  const model = setup.model ?? (await startModel());
  const env = { ...isolatedEnv(folder, 'hub'), PATH: process.env.PATH, FARHAND_HOME: home, ...setup.processEnv };
  const bots = { default: setup, ...setup.bots };
  const platforms = Object.values(bots).flatMap((bot) => bot.platforms ?? []);
  const botFolder = (bot = 'default') => join(home, 'bots', bot);
  const clients = [];
  let child;

  for (const [name, { platforms = [], config = {}, env: secrets }] of Object.entries(bots)) {
    const engines = { claude: engineLaunch('claude', model, folder), codex: engineLaunch('codex', model, folder) };
    for (const [engine, own] of Object.entries<any>(config.engines ?? {}))
      engines[engine] = { ...engines[engine], ...own };
    const sections = Object.fromEntries(
      platforms.map((each) => [each.name, { ...each.settings, ...config[each.name] }]),
    );
    const lines = Object.entries(Object.assign({}, ...platforms.map((each) => each.env), secrets));
    mkdirSync(join(botFolder(name), 'workspace'), { recursive: true });
    writeFileSync(join(botFolder(name), 'config.json'), JSON.stringify({ ...config, ...sections, engines }));
    writeFileSync(join(botFolder(name), '.env'), lines.map(([key, value]) => `${key}=${value}\n`).join(''));
  }
  writeFileSync(join(home, 'config.json'), JSON.stringify({ port: 0, spares: 0, ...setup.hub }));

  const hub = {
    /** A scratch folder, which holds the home. */
    folder,
    home,
    env,
    model,
    botFolder,
    workspace: join(botFolder(), 'workspace'),
    url: '',
    pid: 0,
    /** What the hub has printed, over all its starts. */
    output: '',

    async start() {
      const from = hub.output.length;
      const started = spawn(process.execPath, [FARHAND, 'serve'], {
        env,
        cwd: folder,
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      child = started;
      hub.pid = started.pid;
      for (const stream of [started.stdout, started.stderr]) {
        stream.setEncoding('utf8').on('data', (text) => {
          hub.output += text;
          if (process.env.FARHAND_TEST_LOG) process.stderr.write(text);
          changed();
        });
      }
      hub.url = await until(() => {
        if (started.exitCode !== null) throw new Error(`The hub ended: ${hub.output.slice(from)}`);
        return /(http:\S+)\/mcp/.exec(hub.output.slice(from))?.[1];
      }, 'the hub to start');
      await Promise.all(platforms.map((platform) => platform.connected()));
      return hub;
    },

    /** Signals the hub alone, as a crash would, and waits for it to end. */
    async kill(signal = 'SIGKILL') {
      if (!child || child.exitCode !== null || child.signalCode) return;
      child.kill(signal);
      await once(child, 'exit');
    },

    async restart(signal = 'SIGKILL') {
      await hub.kill(signal);
      return hub.start();
    },

    /** Runs the CLI. Resolves with `{code, stdout, stderr}` whatever the exit code. */
    cli(args: string[], options: { input?: string; cwd?: string; env?: object } = {}) {
      return new Promise<any>((resolve) => {
        const settings = { env: { ...env, ...options.env }, cwd: options.cwd ?? folder, maxBuffer: 2 ** 28 };
        execFile(process.execPath, [FARHAND, ...args], settings, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        ).stdin.end(options.input);
      });
    },

    /** `farhand call`. Resolves with the result, or throws an error with the failure's `code` and `message`. */
    async call(tool, input = {}, bot = 'default') {
      const { code, stdout, stderr } = await hub.cli(['call', tool, '-', '--bot', bot], {
        input: JSON.stringify(input),
      });
      const printed = JSON.parse(stdout || JSON.stringify({ error: { message: stderr } }));
      if (code) throw Object.assign(new Error(), printed.error);
      return printed;
    },

    /** An MCP client over HTTP with a new token. Its `call` is like the hub's, and starts no process. */
    async mcp({ bot = 'default', ...grant }: { bot?: string; tools?: string[]; admin?: boolean } = {}) {
      const client = new Client({ name: 'test', version: '1' });
      const name = `test ${clients.push(client)}`;
      const { url, token } = await hub.call('token_create', { name, ...grant }, bot);
      await client.connect(
        new StreamableHTTPClientTransport(new URL(url), {
          requestInit: { headers: { authorization: `Bearer ${token}` } },
        }),
      );
      const call = async (tool, input = {}, options?) => {
        const { isError, structuredContent }: any = await client.callTool(
          { name: tool, arguments: input },
          undefined,
          options,
        );
        if (isError) throw Object.assign(new Error(), structuredContent.error);
        return structuredContent;
      };
      return { client, call, token, name };
    },

    /** Rewrites a bot's `config.json`, as a person with an editor would. */
    editConfig(change, bot = 'default') {
      const file = join(botFolder(bot), 'config.json');
      const config = JSON.parse(readFileSync(file, 'utf8'));
      change(config);
      writeFileSync(file, JSON.stringify(config));
    },

    /** Runs one statement on a bot's database. */
    sql(statement, values = [], bot = 'default') {
      const db = new Sqlite(join(botFolder(bot), 'state.db'));
      try {
        const prepared = db.prepare(statement);
        return prepared.reader ? prepared.all(values) : prepared.run(values);
      } finally {
        db.close();
      }
    },

    async close() {
      await Promise.allSettled(clients.map((client) => client.close()));
      await hub.kill('SIGTERM');
      await endLeftoverEngines(home);
      await Promise.all(platforms.map((platform) => platform.close()));
      model.close();
      removeFolder(folder);
    },
  };
  return hub;
}

export const startHub = async (setup?: HubSetup) => (await makeHub(setup)).start();
