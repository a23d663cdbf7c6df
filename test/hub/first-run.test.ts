import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { changed, until } from '../support/changes.ts';
import { engineLaunch } from '../support/engines.ts';
import { makeTempFolder, removeFolder } from '../support/folders.ts';
import { FARHAND } from '../support/hub.ts';
import { startModel } from '../support/model.ts';

const folder = makeTempFolder();
afterAll(() => removeFolder(folder));

test('with no bot and no token, the hub finds an engine and prints a link that works once', async () => {
  const model = await startModel();
  const { command, env } = engineLaunch('codex', model, folder);
  const [home, bin] = [join(folder, 'home'), join(folder, 'bin')];
  for (const path of [home, bin]) mkdirSync(path);
  symlinkSync(command, join(bin, 'codex'));
  symlinkSync(process.execPath, join(bin, 'node'));
  writeFileSync(join(home, 'config.json'), '{"port":0}');

  let output = '';
  const hub = spawn(process.execPath, [FARHAND, 'serve', '--link'], { env: { ...env, PATH: bin, FARHAND_HOME: home } });
  hub.stdout.on('data', (text) => {
    output += text;
    changed();
  });
  try {
    const [link] = await until(() => /http:\S+login\S+/.exec(output));
    expect(output).toMatch(/http:\/\/127\.0\.0\.1:\d+\/mcp/);
    expect(JSON.parse(readFileSync(join(home, 'bots/default/config.json'), 'utf8'))).toEqual({ engine: 'codex' });

    const login = await fetch(link, { redirect: 'manual' });
    const cookie = login.headers.get('set-cookie');
    expect(cookie).toMatch(/HttpOnly.*SameSite=Strict/);
    const page = await fetch(new URL(login.headers.get('location'), link), {
      headers: { cookie: cookie.split(';')[0] },
    });
    expect([page.status, page.headers.get('content-security-policy')]).toEqual([
      200,
      expect.stringContaining("default-src 'none'"),
    ]);
    expect((await fetch(link, { redirect: 'manual' })).status).toBe(401);
    expect((await fetch(page.url)).status).toBe(401);
  } finally {
    hub.kill();
    await once(hub, 'exit');
    model.close();
  }
  expect(readdirSync(join(home, 'cache'))).toHaveLength(1);
});
