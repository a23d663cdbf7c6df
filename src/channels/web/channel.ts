import type { Channel, ChannelPorts } from '../../core/channel.ts';
import { messageOf, systemCodeOf } from '../../core/errors.ts';
import { type Outbound, type OutboundFile, SendError } from '../../core/outbound.ts';
import { type KeptFile, LOCAL } from './protocol.ts';
import { Room } from './room.ts';

type Part = Pick<Outbound, 'markdown' | 'file' | 'buttons' | 'replyTo' | 'activity'>;
type Site = (request: Request, path: string) => Response | Promise<Response>;

/** Every hub runs this channel, so all that only a page needs waits for the first request. */
export function createWebChannel(ports: ChannelPorts): Channel<Part> {
  const room = new Room(ports);
  const { history, files } = room;
  let site: Promise<Site> | undefined;

  async function keep(id: string, { kind, name, size, path }: OutboundFile): Promise<KeptFile> {
    await files.copy(id, path).catch((error) => {
      const gone = systemCodeOf(error) === 'ENOENT';
      throw new SendError(gone ? 'refused' : 'later', `Could not keep ${name}: ${messageOf(error)}`);
    });
    return { id, kind, name, size };
  }

  return {
    // A send's key is its message's id, and the history never forgets one.
    abilities: { buttons: true, idempotencyMs: Number.MAX_SAFE_INTEGER },
    start() {},
    stop: async () => room.tell({ type: 'closed' }),
    status: () => ({ state: 'connected' }),
    attended: () => room.attended,

    render: ({ markdown, file, buttons, replyTo, activity }) => [{ markdown, file, buttons, replyTo, activity }],

    async send(place, { markdown, file, buttons, replyTo, activity }, { key, resendNote, replaces }) {
      if (place.chat !== LOCAL) throw new SendError('refused', `The local chat has only the chat "${LOCAL}".`);
      const id = `bot-${key}`;
      if (history.get(id)) return id;
      const kept = file ? [await keep(id, file)] : [];
      const content = { text: markdown, files: kept, quote: history.quote(replyTo), buttons, activity };
      room.add(
        { id, position: history.nextPosition(), from: 'bot', at: Date.now(), note: resendNote, ...content },
        replaces,
      );
      return id;
    },

    async edit(_place, messageId, { markdown, buttons }) {
      const sent = history.get(messageId);
      if (sent?.from !== 'bot') throw new SendError('refused', 'The bot has sent no such message.');
      const entry = { ...sent, text: markdown, buttons };
      history.update(entry);
      room.tell({ type: 'edit', entry });
    },

    live: (_place, options) => room.live(options),

    async download({ ref }, signal) {
      const { swept } = await import('../../core/sweep.ts');
      return swept((await files.open(ref)).createReadStream({ signal }));
    },

    async fetch(request, path) {
      site ??= import('./site.ts').then(({ createSite }) => createSite(room));
      return (await site)(request, path);
    },
  };
}
