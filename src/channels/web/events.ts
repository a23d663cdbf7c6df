import type { HistoryPage, PageEvent } from './protocol.ts';
import type { Room, RoomEvent } from './room.ts';
import { entryView, markdownView } from './view.ts';

/** A page that falls this far behind is cut off. It reconnects and starts from the present. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

export function historyPage(room: Room, position?: number): HistoryPage {
  const { entries, before } = room.history.page(position);
  return { entries: entries.map(entryView), before };
}

/** One page's stream of server-sent events. */
export function eventStream(room: Room, signal: AbortSignal): ReadableStream<Uint8Array> {
  let leave = () => {};
  return new ReadableStream<Uint8Array>(
    {
      start(stream) {
        const write = (event: PageEvent) => stream.enqueue(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
        const locale = room.ports.locale();
        const commands = room.ports.commands().map(({ name, summary }) => ({ name, summary: summary[locale] }));
        write({ type: 'hello', locale, commands, ...historyPage(room) });
        if (signal.aborted) return stream.close();
        leave = room.join((event) => {
          if (event.type !== 'closed' && (stream.desiredSize ?? 0) > 0) return write(pageEvent(event));
          leave();
          stream.close();
        });
        signal.addEventListener('abort', leave);
      },
      cancel: () => leave(),
    },
    new ByteLengthQueuingStrategy({ highWaterMark: MAX_BACKLOG_BYTES }),
  );
}

function pageEvent(event: Exclude<RoomEvent, { type: 'closed' }>): PageEvent {
  if (event.type === 'ended') return event;
  if (event.type !== 'turn') return { ...event, entry: entryView(event.entry) };
  const { markdown, ...state } = event.turn.state();
  const turn = { ...state, id: event.turn.id, body: markdownView(markdown), stopData: event.turn.stopData() };
  return { type: 'turn', turn };
}
