import { expect, test } from 'vitest';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startCompanionModel } from '../support/companion.ts';
import { startDiscord } from '../support/discord.ts';
import { startHub } from '../support/hub.ts';
import { startLark } from '../support/lark.ts';

test.each([
  ['Lark', startLark],
  ['Discord', startDiscord],
])('on %s it learns from a stranger and answers a mention and a reply', async (_name, start) => {
  const [platform, model] = await Promise.all([start(), startCompanionModel()]);
  const config = {
    [platform.name]: { groups: [platform.group.chat] },
    memory: { models: model.models('anthropic') },
    companion: { digestMessages: 1, warmUp: false },
  };
  const hub = await startHub({ platforms: [platform], config, env: model.env });
  try {
    const chat = chatOn(platform, { from: platform.stranger, place: platform.group });
    expect((await hub.cli(['companion', 'on', `${platform.name}:${platform.group.chat}`])).code).toBe(0);
    await chat.sees('I now keep this group company');
    chat.say('I like rowing', { mention: false });
    const [{ text }] = await until(
      () => hub.sql('SELECT text FROM memory_facts').length && hub.sql('SELECT text FROM memory_facts'),
    );
    expect(text).not.toContain(`${platform.stranger} likes`);
    model.on.reply = ({ memory, chat }) => `${chat.at(-1).text} ${memory[0].text}`;
    const answer = await chat.ask('who rows?', `who rows? ${text}`);
    await chat.ask('really?', 'really?', { mention: false, replyTo: answer.id });
    chat.say('/forget');
    await chat.press('Erase');
    await chat.sees('Erased 1 fact and 3 messages');
  } finally {
    await hub.close();
    model.close();
  }
});
