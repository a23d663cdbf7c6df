import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { startTelegram } from '../support/telegram.ts';

describe.each(['claude', 'codex'])('from Telegram through the real %s', (engine) => {
  let hub, telegram, chat;
  beforeAll(async () => {
    telegram = await startTelegram();
    hub = await startHub({ platforms: [telegram], config: { engine }, hub: { spares: 1 } });
    chat = chatOn(telegram);
  });
  afterAll(() => hub.close());

  test('a file written after an approval arrives by MCP with the same bytes', async () => {
    const path = join(hub.workspace, 'My Reports', '会议 纪要—三月.md');
    const prompt = hub.model.script(
      { write: { path, content: '# 三月\nAll green.\n' } },
      { tool: 'send_file', input: { path } },
      'Sent it.',
    );
    chat.say(prompt.text);
    const card = await chat.press('Allow');
    expect(card.text).toContain('All green.');
    const { file } = await chat.seesFile('会议 纪要—三月.md');
    await chat.sees('Sent it.');
    expect(file.bytes).toEqual(readFileSync(path));
    expect(file.bytes.toString()).toBe('# 三月\nAll green.\n');
    expect(prompt.requests().at(-1).toolResults.join()).toContain('delivered');
    await chat.sees('Allowed');
  });

  test('the same works by inline tag, which the person never sees', async () => {
    const tag = '[tool:{"name":"send.file","payload":{"path":"tagged.txt"}}]';
    const prompt = hub.model.script(
      { write: { path: join(hub.workspace, 'tagged.txt'), content: 'by tag\n' } },
      { text: `Here it is. ${tag}`, wordMs: 5 },
    );
    chat.say(prompt.text);
    await chat.press('Allow');
    expect((await chat.seesFile('tagged.txt')).file.bytes.toString()).toBe('by tag\n');
    expect((await chat.sees('Here it is')).text).toBe('Here it is.');
    expect(telegram.previews().join()).not.toContain('[tool');
  });
});
