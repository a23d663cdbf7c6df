import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, realpathSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { engineLaunch } from '../support/engines.ts';
import { startHub } from '../support/hub.ts';
import { describeWith } from '../support/programs.ts';
import { startTelegram } from '../support/telegram.ts';

let hub, telegram, chat, user, model;
const settled = () => until(() => !hub.sql('SELECT 1 FROM turns WHERE ended_at IS NULL').length);
const status = () => hub.call('conversation_status');

function project(name) {
  mkdirSync(join(hub.folder, name), { recursive: true });
  return realpathSync(join(hub.folder, name));
}

async function tell(words) {
  const prompt = model.script('Noted.');
  await chat.ask(`${words} ${prompt.text}`, 'Noted.');
  await settled();
  return prompt.requests()[0];
}

/** The engine's own command line, as its owner would run it at the desk. */
function atDesk(engine, cwd, words) {
  const { command, env } = engineLaunch(engine, model, hub.folder);
  const args = engine === 'claude' ? ['-p', words] : ['exec', '--skip-git-repo-check', words];
  return spawn(command, args, { cwd, env, stdio: 'ignore' });
}

beforeAll(async () => {
  telegram = await startTelegram();
  hub = await startHub({
    platforms: [telegram],
    config: { telegram: { users: [telegram.user], groups: [telegram.group.chat] } },
  });
  ({ model } = hub);
  [chat, user] = [chatOn(telegram), chatOn(telegram, { from: telegram.user })];
});
afterAll(() => hub.close());

describe('/resume and /detach', () => {
  test('sessions of both engines are listed, continued in their folders, and left again', async () => {
    await tell('The chat’s own word is heron.');
    await chat.ask('/resume', 'No sessions from your terminal');
    await once(atDesk('claude', project('orchard'), 'Prune the *plum* trees'), 'exit');
    await once(atDesk('codex', project('harbour'), 'Paint the buoys'), 'exit');
    const { text } = await chat.ask('/resume', 'Recent sessions');
    expect(text).toMatch(/\d · harbour · codex · 0 min. ago\nPaint the buoys/);
    expect(text).not.toContain('heron');
    const [, number] = /(\d) · orchard · claude · .*\nPrune the \*plum\* trees/.exec(text);

    await chat.press(number === '1' ? '2' : '1');
    await until(() => chat.count('Going on with “Paint the buoys” on Codex'));
    expect((await tell('Which colour?')).text).toContain('Paint the buoys');
    await chat.ask(`/resume ${number}`, 'on Claude Code');
    const resumed = await tell('Which trees?');
    expect(resumed.text).toContain('plum');
    expect(resumed.text).not.toMatch(/heron|buoys/);
    expect((await status()).folder).toBe(project('orchard'));

    await chat.ask('/detach', 'Back on claude');
    const back = await tell('Where were we?');
    expect(back.text).toContain('heron');
    expect(back.text).not.toMatch(/Which trees|Which colour/);
    expect((await status()).folder).toBe(hub.workspace);
    await chat.ask('/detach', 'No session has been resumed');
  });

  test('a gone folder, a foreign id or a wrong number changes nothing', async () => {
    const before = [await status(), hub.sql('SELECT * FROM sessions')];
    const { sessions } = await hub.call('session_browse', { engine: 'codex' });
    rmSync(project('harbour'), { recursive: true });
    await chat.ask(`/resume thread ${sessions[0].id}`, 'There is no folder');
    for (const id of ['11111111-1111-4111-8111-111111111111', '../../etc/passwd', '--help'])
      await chat.ask(`/resume ${id}`, 'No engine here has that session');
    await chat.ask('/resume 9', 'no such number');
    expect([await status(), hub.sql('SELECT * FROM sessions')]).toEqual(before);
  });

  test('a group is shown nothing until an owner has agreed', async () => {
    const group = chatOn(telegram, { place: telegram.group });
    for (const command of ['/diff', '/ws', '/resume']) await group.ask(command, 'Everyone in this group');
    await telegram.press(await group.seesButton('Allow'), 'Allow', telegram.user);
    await group.ask('/resume', 'Everyone in this group');
    expect(group.count(/orchard|workspace/)).toBe(0);
    await group.press('Allow');
    await group.sees('orchard');
    await group.ask('/ws', hub.workspace);
  });

  test('a session that is still open is copied', async () => {
    const prompt = model.script({ hang: true });
    const desk = atDesk('claude', project('quarry'), `Cut the granite. ${prompt.text}`);
    try {
      await until(() => prompt.asked());
      let found;
      while (!found?.open) [found] = (await hub.call('session_browse', { engine: 'claude' })).sessions;
      await chat.ask(`/resume ${found.id}`, 'still open in a terminal');
      expect((await tell('How far?')).text).toContain('granite');
      expect(hub.sql('SELECT 1 FROM sessions WHERE id = ?', [found.id])).toEqual([]);
    } finally {
      desk.kill('SIGKILL');
    }
    await chat.ask('/detach', 'Back on');
  });
});

describe('/workspace and /replay', () => {
  test('a folder is picked, the thread comes along, and no move happens under a running turn', async () => {
    await chat.ask('/ws /no/such/folder', 'There is no folder');
    await chat.ask('/ws ..', 'farhand’s own files');
    await chat.ask('/ws', hub.workspace);
    await chat.press((await chat.seesButton('')).buttons.find((label) => label.endsWith('orchard')));
    await chat.sees('starts a session there');
    const request = await tell('New place.');
    expect(request.text).toContain(project('orchard'));
    expect(request.input).toContain('heron');

    const endless = model.script({ hang: true });
    chat.say(endless.text);
    await until(() => endless.asked());
    await chat.ask('/workspace default', 'Work is running');
    await chat.ask('/stop', 'Stopped');
    await settled();
    await chat.ask('/workspace default', hub.workspace);
  });

  test('a past turn is shown again, but never to someone from another chat', async () => {
    await chat.ask('/replay', 'stopped');
    await chat.ask('/replay 1', /Turn 1 .* claude · done.*heron.*Noted\./s);
    await user.ask('/replay 1', 'no such turn');
    for (const command of ['/resume', '/detach', '/workspace /', '/diff']) await user.ask(command, /owner/);
  });
});

describeWith(['git'], '/diff', () => {
  let folder;
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.org', ...args], {
      cwd: folder,
      env: hub.env,
    });
  const write = (name, content) => writeFileSync(join(folder, name), content, { mode: 0o755 });

  test('it shows edits and new files, and only names credentials', async () => {
    folder = project('my repo');
    await chat.ask(`/ws "${folder}"`, 'my repo');
    await chat.ask('/diff', 'not in a git repository');
    git('init', '-q');
    write('笔记.txt', 'one\n');
    write('.env', 'PASSWORD=first\n');
    await chat.ask('/diff', '+one');
    git('add', '.');
    git('commit', '-qm', 'First');
    await chat.ask('/diff', 'Nothing has changed');
    write('笔记.txt', 'two ```\n');
    write('.env', 'PASSWORD=second\n');
    const { text, code } = await chat.ask('/diff', '2 files changed');
    expect(text).toContain('笔记.txt +1 −1');
    expect(text).toContain('.env +1 −1 · not shown');
    expect(text).not.toContain('PASSWORD');
    expect(code.join()).toContain('-one\n+two ```');
  });

  test('a long patch comes as a file, and a path narrows it', async () => {
    write('long.txt', 'a line of text\n'.repeat(2000));
    chat.say('/diff');
    expect((await chat.seesFile('changes.diff')).file.bytes.toString().match(/^\+a line/gm)).toHaveLength(2000);
    await chat.ask('/diff 笔记.txt', '1 file changed');
    await chat.ask('/diff ../orchard', 'outside repository');
  });

  test('no program that the repository names is run', async () => {
    const ran = join(hub.folder, 'ran');
    const program = join(folder, '.git/hooks/post-index-change');
    mkdirSync(join(folder, '.git/hooks'), { recursive: true });
    writeFileSync(program, `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
    write('.gitattributes', '*.txt filter=a.b diff=x\n.env filter=p\n');
    const keys = ['diff.external', 'diff.x.textconv', 'diff.x.command', 'core.fsmonitor', 'core.pager'];
    for (const key of [...keys, 'filter.a.b.clean', 'filter.p.process']) git('config', key, `'${program}'`);
    git('config', 'filter.a.b.required', 'true');
    write('.env', 'PASSWORD=first\n');
    utimesSync(join(folder, '.env'), 1, 1);
    expect((await hub.call('workspace_diff')).patch).toContain('+two');
    expect(existsSync(ran)).toBe(false);
    git('diff', '--stat', '--', '.gitattributes');
    expect(existsSync(ran)).toBe(true);
  });
});
