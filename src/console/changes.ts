import type { ServerResponse } from 'node:http';
import type { Bot } from '../tools/bot.ts';

/** A burst of events becomes one notice. */
const GATHER_MS = 100;

/** Server-sent events that say only that something changed. The page then asks its tools again. */
export function streamChanges(bots: Iterable<Bot>, response: ServerResponse): void {
  let gathering: NodeJS.Timeout | undefined;
  const tell = () => {
    gathering = undefined;
    // A page that has not read the last notice needs no other.
    if (!response.writableNeedDrain) response.write('data: changed\n\n');
  };
  const stops = [...bots].map(({ events }) =>
    events.subscribe(({ type, data }) => {
      // A failed read is logged too, and would otherwise set off the next one.
      if (type !== 'tool.called' || !data.error) gathering ??= setTimeout(tell, GATHER_MS);
    }),
  );
  response.on('close', () => {
    clearTimeout(gathering);
    for (const stop of stops) stop();
  });
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  tell();
}
