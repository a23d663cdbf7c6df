import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { engineLaunch } from '../support/engines.ts';
import { ROOT } from '../support/folders.ts';
import { FARHAND, makeHub } from '../support/hub.ts';
import { startSearch } from '../support/search.ts';

let hub, providers;
const install = (words, env = {}) => hub.cli(['mcp', 'install', ...words], { env });

/** A real desktop agent in a home of its own, with farhand applied to it. */
async function desktop(name) {
  const { command, env } = engineLaunch(name, hub.model, join(hub.folder, 'desktop'));
  const onPath = { ...env, PATH: `${join(ROOT, 'node_modules/.bin')}:${env.PATH}` };
  expect(await install([name, '--tools', 'search,board', '--apply'], onPath)).toMatchObject({ code: 0, stderr: '' });
  return async (args) => {
    // Otherwise Claude Code has the model look each MCP tool up first, which a script cannot follow.
    const options = { env: { ...env, ENABLE_TOOL_SEARCH: 'false' }, cwd: hub.folder };
    const running = promisify(execFile)(command, args, options);
    running.child.stdin.end();
    return (await running).stdout;
  };
}

beforeAll(async () => {
  providers = await startSearch();
  hub = await makeHub({ config: providers.config, env: providers.env });
});
afterAll(async () => {
  await hub.close();
  providers.close();
});

test('it prints an entry for each client, and refuses what would not work', async () => {
  const { stdout } = await install([]);
  for (const part of ['claude mcp add', 'codex mcp add', 'claude_desktop_config.json', '.cursor/mcp.json'])
    expect(stdout).toContain(part);
  expect(stdout).not.toContain('key-for-tests');
  for (const [words, advice] of [
    [['vim'], 'claude, codex'],
    [['--tools', 'serch'], 'neither a tool'],
    [['--apply'], 'Name the client'],
    [['cursor', '--apply'], 'merge this'],
    [['claude', '--apply'], 'not on the PATH'],
  ])
    expect(await install(words, { PATH: hub.folder })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(advice),
    });
});

test('the printed entry works with no hub, no bot and no key', async () => {
  const home = join(hub.folder, 'new home');
  expect(existsSync(home)).toBe(false);
  const { stdout } = await install(['cursor', '--tools', 'search', '--json'], { FARHAND_HOME: home });
  const entry = JSON.parse(stdout).mcpServers.farhand;
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ ...entry, env: { ...hub.env, ...entry.env } }));
  onTestFinished(() => client.close());
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names.sort()).toEqual(['health_check', 'provider_status', 'wait', 'web_extract']);
  const { structuredContent } = await client.callTool({ name: 'provider_status' });
  expect(structuredContent.providers[0].message).toContain(join(home, 'bots/default/.env'));
});

test('the real Codex takes the entry', async () => {
  const codex = await desktop('codex');
  expect(JSON.parse(await codex(['mcp', 'get', 'farhand', '--json'])).transport).toMatchObject({
    args: [FARHAND, 'mcp', '--tools', 'search,board'],
    env: { FARHAND_HOME: hub.home },
  });
});

test('the real Claude Code mounts it, searches and adds a task, which a later hub has', async () => {
  const claude = await desktop('claude');
  const prompt = hub.model.script(
    { tool: 'web_search', input: { query: 'tea' } },
    { tool: 'board_add', input: { title: 'Buy tea' } },
    'Noted.',
  );
  expect(await claude(['-p', prompt.text, '--allowedTools', 'mcp__farhand'])).toContain('Noted.');
  expect(hub.model.requests.at(-1).text).toContain('Brave on tea');
  await hub.start();
  expect(JSON.stringify(await hub.call('board_list'))).toContain('Buy tea');
});
