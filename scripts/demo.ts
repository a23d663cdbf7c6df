// The whole path with no account: a message, an approval, a tool call and a delivered file.
import { join } from 'node:path';
import { chatOn } from '../test/support/chat.ts';
import { startHub } from '../test/support/hub.ts';
import { startTelegram } from '../test/support/telegram.ts';

const indented = (text: string) => text.trim().replaceAll('\n', '\n         ');
const say = (who: string, text: string) => console.log(`${who.padEnd(8)} ${indented(text)}\n`);

console.log('farhand and Claude Code are real here. The model is scripted and Telegram is a local stand-in.\n');
const telegram = await startTelegram();
const hub = await startHub({ platforms: [telegram] });
try {
  const chat = chatOn(telegram);
  const path = join(hub.workspace, 'packing-list.md');
  const steps = [
    { write: { path, content: '# Packing list\n- passport\n- charger\n' } },
    { tool: 'send_file', input: { path } },
    'I wrote the list and sent it.',
  ];
  hub.model.fallback = (request) => steps[request.step];

  const request = 'Write me a packing list and send it.';
  say('you', request);
  chat.say(request);
  const card = await chat.seesButton('Allow');
  say('farhand', `${card.text}\n${card.buttons.map((label) => `[${label}]`).join(' ')}`);
  say('you', `(press ${card.buttons[0]})`);
  await chat.press('Allow');
  const { file } = await chat.seesFile('packing-list.md');
  say('farhand', `(file ${file.name}, ${file.bytes.length} bytes)\n${file.bytes}`);
  say('farhand', (await chat.sees('sent it')).text);
} finally {
  await hub.close();
}
