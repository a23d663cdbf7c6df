/** Turning an answer into a platform's messages. A hundred times the text should cost at most a hundred times as much. */
import { CHANNELS } from '../src/hub/parts.ts';
import { startDiscord } from '../test/support/discord.ts';
import { startLark } from '../test/support/lark.ts';
import { memoryLog, memoryStore } from '../test/support/ports.ts';
import { startTelegram } from '../test/support/telegram.ts';
import { ms, type Row, sideBySide, timing } from './measuring.ts';

const section = (n: number) => `## Step ${n}

The **retry loop** in \`worker_${n}.ts\` gives up too early, see [the notes](https://example.org/${n}). 重试次数太少。

- raise _max_attempts_ to ${n % 9}
- log each failure

\`\`\`ts
for (let attempt = 0; attempt < ${n}; attempt++) await send(batch[attempt]);
\`\`\`

| Service | State |
|---|---|
| api-${n} | up |

`;

function answerOf(length: number): string {
  let text = '';
  for (let n = 0; text.length < length; n++) text += section(n);
  return text;
}

export async function measure(): Promise<Row[]> {
  const rows: Row[] = [];
  const [small, large] = [answerOf(4000), answerOf(400_000)];
  for (const platform of [await startTelegram(), await startLark(), await startDiscord()]) {
    const definition = CHANNELS.find(({ name }) => name === platform.name);
    const ports = { store: memoryStore(), log: memoryLog(), locale: () => 'en', commands: () => [] };
    const channel = (await definition.load())(
      { settings: definition.settings.parse(platform.settings), env: platform.env },
      ports,
    );
    const [short, long] = await sideBySide(
      9,
      ...[small, large].map((markdown) => timing(() => channel.render({ markdown }))),
    );
    rows.push(ms(`${definition.title}: rendering 400 KB`, long, '4 KB', short, 100));
    await platform.close();
  }
  return rows;
}
