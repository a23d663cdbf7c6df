import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { engineLaunch } from '../support/engines.ts';
import { FARHAND, startHub } from '../support/hub.ts';
import { describeWith } from '../support/programs.ts';
import { startTelegram } from '../support/telegram.ts';

describeWith(['tmux'], 'farhand attach, with the real engines in a real terminal', () => {
  let hub, chat, model, claude, project;
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(hub.folder, 'tmux'), ...args], { env: hub.env, encoding: 'utf8' });
  const screenShows = (text) =>
    until(() => tmux('capture-pane', '-p', '-t', 'desk').includes(text), text, 30_000).catch((error) => {
      throw new Error(`${error.message}\n${tmux('capture-pane', '-p', '-t', 'desk')}`);
    });
  async function type(text) {
    // As a marked paste: Codex takes an Enter that follows fast typing for part of the text.
    tmux('set-buffer', text, ';', 'paste-buffer', '-p', '-t', 'desk');
    await screenShows(text);
    tmux('send-keys', '-t', 'desk', 'Enter');
  }
  const openTerminal = () =>
    tmux('new-session', '-d', '-s', 'desk', '-x', '160', '-y', '60', process.execPath, FARHAND, 'attach');

  beforeAll(async () => {
    const telegram = await startTelegram();
    hub = await startHub({ platforms: [telegram] });
    ({ model } = hub);
    chat = chatOn(telegram);
    claude = engineLaunch('claude', model, hub.folder);
    mkdirSync(join(hub.folder, 'project'));
    project = realpathSync(join(hub.folder, 'project'));
    // The answers that a person gives to Claude Code's questions on its first start.
    const settled = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['dummy'], rejected: [] },
      projects: { [project]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(claude.env.CLAUDE_CONFIG_DIR, '.claude.json'), JSON.stringify(settled));
    tmux('new-session', '-d', '-s', 'idle', 'cat');
  });
  afterAll(async () => {
    tmux('kill-server');
    await hub.close();
  });

  test('with no session, a wrong name, or inside an engine, it says so', async () => {
    expect((await hub.cli(['attach'])).stderr).toContain('No conversation has a session');
    expect((await hub.cli(['attach', 'telegram:9'])).stderr).toContain('no conversation "telegram:9"');
    expect((await hub.cli(['attach'], { env: { FARHAND_ENGINE: '1' } })).stderr).toContain('An engine may not');
  });

  test('a session goes from the desk to chat, to the desk and back, and misses nothing', async () => {
    const first = promisify(execFile)(claude.command, ['-p', 'The first word is alder.'], {
      cwd: project,
      env: claude.env,
    });
    first.child.stdin.end();
    await first;
    await chat.ask('/resume', 'alder');
    await chat.ask('/resume 1', 'Going on with');
    await chat.ask(`The second word is birch. ${model.script('Heard in chat.').text}`, 'Heard in chat.');

    openTerminal();
    await screenShows('Heard in chat.');
    const atDesk = model.script('Heard at the desk.');
    await type(`The third word is cedar. ${atDesk.text}`);
    await screenShows('Heard at the desk.');
    expect(atDesk.requests()[0].text).toMatch(/alder.*birch.*cedar/s);

    const waiting = model.script('Heard it all.');
    await chat.ask(waiting.text, 'open in a terminal');
    await chat.ask('/detach', 'open in a terminal');
    expect((await hub.cli(['attach'])).stderr).toContain('open in a terminal');
    await hub.restart();
    await chat.ask('/queue', 'Queue');
    expect(waiting.asked()).toBe(0);

    await type('/exit');
    await chat.sees('Heard it all.');
    expect(waiting.requests()[0].text).toMatch(/alder.*birch.*cedar.*Heard at the desk/s);
    expect([waiting.asked(), chat.count('Back from the terminal')]).toEqual([1, 1]);
  });

  test('a killed terminal hands the conversation back', async () => {
    await until(() => !tmux('list-sessions').includes('desk'));
    openTerminal();
    await screenShows('Heard it all.');
    const waiting = model.script('Running again.');
    await chat.ask(waiting.text, 'open in a terminal');
    process.kill(Number(tmux('display-message', '-p', '-t', 'desk', '#{pane_pid}')), 'SIGKILL');
    await chat.sees('Running again.');
    await chat.sees('Back from the terminal');
    expect(waiting.requests()[0].text).toContain('cedar');
  });

  test('with no hub running, a Codex conversation is taken to the desk, and the next hub knows', async () => {
    await chat.ask('/engine codex', 'codex');
    await chat.ask(model.script('Codex heard it.').text, 'Codex heard it.');
    await hub.kill('SIGTERM');
    // Otherwise Codex starts a background server, which outlives the terminal.
    expect((await hub.call('session_attach', { pid: process.pid })).args).toContain('--no-daemon');
    await hub.call('session_release', { pid: process.pid });
    const codex = engineLaunch('codex', model, hub.folder);
    const config = join(codex.env.CODEX_HOME, 'config.toml');
    const trust = `[projects.${JSON.stringify(project)}]\ntrust_level = "trusted"`;
    writeFileSync(config, `check_for_update_on_startup = false\n${readFileSync(config, 'utf8')}\n${trust}\n`);
    openTerminal();
    await screenShows('Use existing model');
    tmux('send-keys', '-t', 'desk', '2');
    await screenShows('Codex heard it.');
    await type(`The fourth word is dogwood. ${model.script('Codex at the desk.').text}`);
    await screenShows('Codex at the desk.');
    await hub.start();
    const waiting = model.script('Codex in chat again.');
    await chat.ask(waiting.text, 'open in a terminal');
    await type('/quit');
    await chat.sees('Codex in chat again.');
    expect(waiting.requests()[0].text).toContain('dogwood');
  });
});
