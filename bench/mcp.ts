/** Tool calls beside an empty tool on the bare SDK. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Database } from '../src/state/database.ts';
import { ROOT } from '../test/support/folders.ts';
import { FARHAND, makeHub } from '../test/support/hub.ts';
import { ms, type Row, sideBySide, timed, timing } from './measuring.ts';

const BARE = join(ROOT, 'bench/bare-server.mjs');
const CALLS = 500;
const STARTS = 11;
const CLIENTS = 50;

async function connected(transport) {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(transport);
  return client;
}

const firstListing = (args: string[], env) => async () => {
  let client;
  const took = await timed(async () => {
    client = await connected(new StdioClientTransport({ command: process.execPath, args, env }));
    await client.listTools();
  });
  await client.close();
  return took;
};

export async function measure(): Promise<Row[]> {
  const hub = await makeHub();
  const bareServer = spawn(process.execPath, [BARE, 'http'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const clients = [];
  try {
    const bareUrl = new URL(String((await once(bareServer.stdout, 'data'))[0]));
    const starts = () => sideBySide(STARTS, firstListing([FARHAND, 'mcp'], hub.env), firstListing([BARE], hub.env));
    const [alone, bareStart] = await starts();
    await hub.start();
    const [relayed, bareAgain] = await starts();

    const { call, token } = await hub.mcp();
    const bare = await connected(new StreamableHTTPClientTransport(bareUrl));
    const stdio = await connected(
      new StdioClientTransport({ command: process.execPath, args: [FARHAND, 'mcp'], env: hub.env }),
    );
    clients.push(bare, stdio);
    const db = new Database(join(hub.folder, 'commit.db'), { bench: ['CREATE TABLE rows (value)'] });
    await call('board_add', { title: 'First' });
    const show = { name: 'board_show', arguments: { id: 'B1' } };
    const [empty, read, write, commit, overStdio] = await sideBySide(
      CALLS,
      timing(() => bare.callTool({ name: 'empty' })),
      timing(() => call(show.name, show.arguments)),
      timing(() => call('board_add', { title: 'Another' })),
      timing(() => db.transaction(() => db.run('INSERT INTO rows VALUES (1)'))),
      timing(() => stdio.callTool(show)),
    );

    const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
    const crowd = await Promise.all(
      Array.from({ length: CLIENTS }, () =>
        connected(new StreamableHTTPClientTransport(new URL(`${hub.url}/mcp`), options)),
      ),
    );
    clients.push(...crowd);
    const [together, bareTogether] = await sideBySide(
      21,
      timing(() => Promise.all(crowd.map((client) => client.callTool(show)))),
      timing(() => Promise.all(crowd.map(() => bare.callTool({ name: 'empty' })))),
    );
    return [
      ms('`board_show` over HTTP', read, 'an empty tool on the bare SDK', empty, 1.5),
      ms('`board_add` over HTTP', write, '1.5 empty calls and a commit', 1.5 * empty + commit, 1),
      ms('`board_show` through `farhand mcp` and a hub', overStdio, 'an empty tool on the bare SDK', empty),
      ms(`${CLIENTS} clients calling at once`, together, 'the bare SDK', bareTogether),
      ms('`farhand mcp` to its tool list, no hub', alone, 'a bare SDK server', bareStart, 1.5),
      ms('`farhand mcp` to its tool list, with a hub', relayed, 'a bare SDK server', bareAgain, 1.5),
    ];
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    bareServer.kill();
    await hub.close();
  }
}
