import { join } from 'node:path';
import type { ChannelPorts, LiveOptions, LiveView } from '../../core/channel.ts';
import { messageOf } from '../../core/errors.ts';
import { createPacer } from '../shared/pacer.ts';
import { Files } from './files.ts';
import { History } from './history.ts';
import type { Entry } from './protocol.ts';

const DRAW_INTERVAL_MS = 60;
/** A turn that has shown nothing by now gets its Stop button anyway. */
const SILENT_TURN_MS = 400;

/** What is happening in the chat, before it is rendered for a page. */
export type RoomEvent =
  | { type: 'entry'; entry: Entry; replaces?: string }
  | { type: 'edit'; entry: Entry }
  | { type: 'turn'; turn: LiveOptions }
  | { type: 'ended'; id: string; replaced: boolean }
  | { type: 'closed' };

/** The state that the channel and its pages share. With no page open, nothing is drawn. */
export class Room {
  readonly history: History;
  readonly files: Files;
  private readonly pages = new Set<(event: RoomEvent) => void>();
  private readonly redraws = new Set<() => void>();

  constructor(readonly ports: ChannelPorts) {
    this.history = new History(ports.store);
    this.files = new Files(join(ports.folder, 'files'));
  }

  get attended(): boolean {
    return this.pages.size > 0;
  }

  /** Returns the function that leaves again. */
  join(page: (event: RoomEvent) => void): () => void {
    this.pages.add(page);
    for (const redraw of this.redraws) redraw();
    return () => void this.pages.delete(page);
  }

  tell(event: RoomEvent): void {
    for (const page of this.pages) page(event);
  }

  add(entry: Entry, replaces?: string): void {
    this.history.add(entry);
    this.tell({ type: 'entry', entry, replaces });
  }

  live(options: LiveOptions): LiveView {
    let stopData: string | undefined;
    const turn = { ...options, state: () => options.state(), stopData: () => (stopData ??= options.stopData()) };
    const pacer = createPacer({
      intervalMs: DRAW_INTERVAL_MS,
      draw: async () => {
        this.tell({ type: 'turn', turn });
        return this.attended;
      },
      onError: (error) => this.ports.log.warn('Could not draw a running turn', { error: messageOf(error) }),
    });
    const changed = () => {
      if (this.attended) pacer.changed();
    };
    const silence = setTimeout(changed, SILENT_TURN_MS).unref();
    this.redraws.add(changed);
    return {
      changed,
      end: (_outcome, replaced) => {
        clearTimeout(silence);
        this.redraws.delete(changed);
        void pacer.stop();
        this.tell({ type: 'ended', id: options.id, replaced });
      },
    };
  }
}
