import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { CHANNEL, FORUM, TOKEN } from '../support/discord/world.ts';
import { startDiscord } from '../support/discord.ts';
import { startHub } from '../support/hub.ts';

describe('from Discord through the hub and the real Claude Code', () => {
  let discord;
  let hub;

  beforeAll(async () => {
    discord = await startDiscord();
    hub = await startHub({ platforms: [discord], config: { discord: { groups: [CHANNEL, FORUM] } } });
  });
  afterAll(async () => {
    await hub.close();
    expect(discord.world.violations).toEqual([]);
    expect(hub.output).not.toContain(TOKEN);
  });

  it('writes a file after an approval, and sends the same bytes', async () => {
    const chat = chatOn(discord);
    const path = join(hub.workspace, 'My Reports', '会议 纪要—三月.md');
    chat.say(
      hub.model.script({ write: { path, content: 'All green.\n' } }, { tool: 'send_file', input: { path } }, 'Sent it.')
        .text,
    );
    await chat.press('Allow');
    expect(String((await chat.seesFile('会议 纪要—三月.md')).file.bytes)).toBe('All green.\n');
    await chat.sees('Sent it.');
    await until(() => chat.shown().every(({ buttons }) => buttons.length === 0));
  });

  it('takes an owner’s reaction for an approval, and no stranger’s', async () => {
    const chat = chatOn(discord, { place: discord.group });
    const path = join(hub.workspace, 'never.txt');
    const prompt = hub.model.script({ write: { path, content: 'no' } }, 'Left alone.');
    chat.say(prompt.text);
    const { id } = await chat.seesButton('Allow');
    discord.react(id, '👍', discord.stranger);
    discord.react(id, '👎');
    await chat.sees('Left alone.');
    expect(existsSync(path)).toBe(false);
    expect(prompt.requests()[0].text).toContain('Release planning');
  });

  it('stops a turn in a thread by slash command', async () => {
    const [place] = discord.topics;
    const chat = chatOn(discord, { place });
    const prompt = hub.model.script({ text: 'Half a thought ', hang: true });
    const id = chat.say(prompt.text);
    await until(() => discord.previews(discord.topics[0]).join().includes('Half a thought'));
    await until(() => discord.marks(id).includes('👀'));
    await discord.slash('stop', undefined, { place });
    await until(() => prompt.requests()[0].disconnected && discord.marks(id).join() === '🛑');
  });

  it('answers what was said while the hub was down, once', async () => {
    const chat = chatOn(discord);
    await hub.kill();
    await until(() => !discord.gateway.listening());
    const prompt = hub.model.script('Caught up.');
    chat.say(prompt.text);
    await hub.start();
    await chat.sees('Caught up.');
    await until(() => chat.shown().every(({ buttons }) => buttons.length === 0));
    expect([prompt.asked(), chat.count('Caught up.'), chat.count('Sent it.')]).toEqual([1, 1, 1]);
  });

  it('prints the invite link from the command line', async () => {
    const { code, stdout, stderr } = await hub.cli(['setup', 'discord']);
    expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('https://discord.com/oauth2/authorize?')]);
  });
});
