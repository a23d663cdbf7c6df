import { randomInt } from 'node:crypto';
import type { ChannelPorts, LiveOptions, LiveView } from '../../core/channel.ts';
import { messageOf } from '../../core/errors.ts';
import type { Place } from '../../core/inbound.ts';
import { SendError } from '../../core/outbound.ts';
import { createPacer, type Pacer } from '../shared/pacer.ts';
import { previewOf } from './preview.ts';
import type { RichText } from './rich-text.ts';
import { type Sender, threadOf } from './sender.ts';
import { texts } from './texts.ts';

/** Telegram allows about one message a second in a chat, and twenty a minute in a group. */
const PRIVATE_PACE_MS = 1000;
const GROUP_PACE_MS = 4000;
/** A turn that has shown nothing for this long gets a sign of life. */
const SILENT_START_MS = 1500;
/** "Typing" lasts five seconds, and a draft thirty. */
const HEARTBEAT_MS = 4500;
const DRAFT_REFRESH_MS = 15_000;
const RETRY_MS = 5000;
const STORE_PREFIX = 'live:';

/** A live view's message, which is stored so that it can be removed after a restart too. */
interface Posted {
  chat: string;
  messageId: string;
}

/** Shows running turns: as a draft in a private chat, and as a silent message that is edited in a group. */
export class LiveViews {
  private readonly views = new Set<View>();
  private closed = false;

  constructor(
    readonly sender: Sender,
    readonly ports: ChannelPorts,
  ) {}

  open(place: Place, options: LiveOptions): LiveView {
    const view = new View(this, place, options);
    this.views.add(view);
    return {
      changed: () => view.changed(),
      end: (_outcome, replaced) =>
        void view.stop().then(() => {
          this.views.delete(view);
          if (!replaced) this.remove(options.id);
        }),
    };
  }

  /** The `data` of the Stop button under a draft whose turn is still running. */
  stopData(chat: string, draftId: number): string | undefined {
    return [...this.views].find((view) => view.place.chat === chat && view.draftId === draftId)?.options.stopData();
  }

  /** Deletes what a view left in the chat, in the background. */
  remove(id: string): void {
    // Its message may still be on the way.
    const stopping = [...this.views].filter((view) => view.options.id === id).map((view) => view.stop());
    Promise.all(stopping)
      .then(() => this.removeStored(`${STORE_PREFIX}${id}:`))
      .catch((error) => this.report(error));
  }

  /** Deletes the messages of turns that a restart cut off. */
  removeLeftovers(): void {
    this.removeStored(STORE_PREFIX).catch((error) => this.report(error));
  }

  close(): void {
    this.closed = true;
    for (const view of this.views) void view.stop();
  }

  report(error: unknown): void {
    if (!this.closed) this.ports.log.warn('Could not update a live view', { error: messageOf(error) });
  }

  private async removeStored(prefix: string): Promise<void> {
    if (this.closed) return;
    for (const { key, value } of this.ports.store.list<Posted>(prefix)) {
      if ([...this.views].some((view) => view.storeKey === key && !view.stopped)) continue;
      try {
        await this.sender.call(value.chat, (api, chatId) => api.deleteMessage(chatId, Number(value.messageId)));
      } catch (error) {
        if (error instanceof SendError && error.kind !== 'refused') {
          const retry = () => this.removeStored(key).catch((again) => this.report(again));
          setTimeout(retry, error.details.waitMs ?? RETRY_MS).unref();
          continue;
        }
      }
      if (!this.closed) this.ports.store.delete(key);
    }
  }
}

class View {
  readonly draftId = randomInt(1, 2 ** 31);
  storeKey?: string;
  stopped = false;
  private readonly pacer: Pacer;
  private heartbeat: NodeJS.Timeout;
  private drafting: boolean;
  private messageId?: string;
  private stopData?: string;
  /** What the chat shows; undefined before the first drawing. */
  private shown?: string;
  private shownAt = 0;
  private answerBegun = false;
  /** In a group a preview is a message of its own, which a quick turn can do without. */
  private due: boolean;
  /** Draw even if nothing has changed: the draft is about to fade, or the turn has been silent. */
  private refresh = false;

  constructor(
    private readonly all: LiveViews,
    readonly place: Place,
    readonly options: LiveOptions,
  ) {
    this.drafting = place.private;
    this.due = place.private;
    const intervalMs = place.private ? PRIVATE_PACE_MS : GROUP_PACE_MS;
    this.pacer = createPacer({ intervalMs, draw: () => this.draw(), onError: (error) => all.report(error) });
    this.heartbeat = setTimeout(() => this.beat(), SILENT_START_MS).unref();
  }

  changed(): void {
    if (!this.due) return;
    // The first words do not wait behind a placeholder or a line of activity.
    if (this.shownAt && !this.answerBegun && !this.stopped && this.options.state().markdown.trim()) {
      this.answerBegun = true;
      this.pacer.hurry();
    } else this.pacer.changed();
  }

  stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.heartbeat);
    return this.pacer.stop();
  }

  private beat(): void {
    this.heartbeat = setTimeout(() => this.beat(), HEARTBEAT_MS).unref();
    if (!this.due) this.pacer.changed();
    this.due = true;
    if (!this.shown) {
      const topic = { message_thread_id: threadOf(this.place) };
      this.all.sender
        .call(this.place.chat, (api, chatId) => api.sendChatAction(chatId, 'typing', topic))
        .catch(() => {});
    }
    if (this.drafting && (!this.shownAt || Date.now() - this.shownAt > DRAFT_REFRESH_MS)) {
      this.refresh = true;
      this.pacer.changed();
    }
  }

  private async draw(): Promise<boolean | number> {
    const state = this.options.state();
    const preview = previewOf(state);
    const look = preview.text && JSON.stringify(preview);
    const { drafting } = this;
    if (!(drafting && this.refresh) && (!look || look === this.shown)) return false;
    this.answerBegun ||= state.markdown.trim() !== '';
    this.shownAt = Date.now();
    try {
      await (drafting ? this.drawDraft(preview) : this.drawMessage(preview));
      this.shown = look;
      this.refresh = false;
      return true;
    } catch (error) {
      // Styles that were refused may be gone from the next drawing.
      if (!(error instanceof SendError) || /entit/i.test(error.message)) throw error;
      return this.recover(error);
    }
  }

  private recover(error: SendError): false | number {
    // An older Bot API server does not know drafts.
    if (this.drafting && (error.kind === 'refused' || /not found/i.test(error.message))) {
      this.drafting = false;
      this.pacer.hurry();
      return false;
    }
    // A message that may have arrived cannot be found again, so posting another could leave two.
    const maybePosted = error.kind === 'unknown' && !this.drafting && !this.messageId;
    if (error.kind !== 'refused' && !maybePosted) return error.details.waitMs ?? RETRY_MS;
    void this.pacer.stop();
    throw error;
  }

  private async drawDraft({ text, entities }: RichText): Promise<void> {
    const options = { entities, message_thread_id: threadOf(this.place), can_stop: true };
    await this.all.sender.call(this.place.chat, (api, chatId) =>
      api.sendMessageDraft(chatId, this.draftId, text, options),
    );
  }

  private async drawMessage(preview: RichText): Promise<void> {
    const { sender, ports } = this.all;
    this.stopData ??= this.options.stopData();
    const part = {
      ...preview,
      buttons: [[{ label: texts[ports.locale()].stop, data: this.stopData, typed: '/stop' }]],
    };
    if (this.messageId) return sender.edit(this.place, this.messageId, part);
    this.messageId = await sender.send(this.place, part, { silent: true });
    this.storeKey = `${STORE_PREFIX}${this.options.id}:${this.messageId}`;
    ports.store.set(this.storeKey, { chat: this.place.chat, messageId: this.messageId } satisfies Posted);
  }
}
