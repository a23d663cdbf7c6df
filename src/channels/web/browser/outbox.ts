import type { Draft } from '../protocol.ts';
import { button, byId, el, t } from './dom.ts';
import { call, pause, Refusal, upload } from './hub.ts';

const STORAGE_KEY = `unsent:${location.pathname}`;

export interface Unsent {
  draft: Draft;
  /** The files that have yet to be uploaded, by id. They do not survive a reload. */
  contents: Map<string, File>;
}

/** Messages that the hub has not confirmed. They go out in order, and again until it does. */
export class Outbox {
  private readonly waiting = new Map<string, { draft: Draft; element: HTMLElement }>();
  private queue = Promise.resolve();

  constructor(private readonly takeBack: (unsent: Unsent) => void) {
    const drafts: Draft[] = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]');
    for (const draft of drafts) this.send({ draft, contents: new Map() });
  }

  send(unsent: Unsent): void {
    const { draft } = unsent;
    const status = el('div', { class: 'meta', role: 'status' }, [t.sending]);
    const lines = [...draft.files.map(({ name }) => name), draft.text].filter(Boolean);
    const body = el(
      'div',
      { class: 'body' },
      lines.map((line) => el('p', {}, [line])),
    );
    const element = el('article', { class: 'person unsent' }, [el('div', { class: 'bubble' }, [body]), status]);
    byId('unsent').append(element);
    this.waiting.set(draft.id, { draft, element });
    this.save();
    this.queue = this.queue.then(() => this.deliver(unsent, status));
  }

  /** The history shows this message, or the person has taken it back. */
  forget(id: string): void {
    this.waiting.get(id)?.element.remove();
    if (this.waiting.delete(id)) this.save();
  }

  private async deliver(unsent: Unsent, status: HTMLElement): Promise<void> {
    const { draft } = unsent;
    const uploads = new Map(unsent.contents);
    for (let failures = 0; this.waiting.has(draft.id); failures++) {
      try {
        for (const [id, file] of uploads) {
          await checkReadable(file);
          await upload(id, file, (percent) => status.replaceChildren(t.uploading(percent)));
          uploads.delete(id);
        }
        await call('messages', draft);
        return this.forget(draft.id);
      } catch (error) {
        if (error instanceof Refusal) return this.showRefusal(unsent, status, error.message);
        status.replaceChildren(t.waiting);
        await pause(failures);
      }
    }
  }

  private showRefusal(unsent: Unsent, status: HTMLElement, reason: string): void {
    const takeBack = () => {
      this.forget(unsent.draft.id);
      this.takeBack(unsent);
    };
    status.classList.add('failed');
    status.replaceChildren(t.notSent(reason), button(t.takeBack, takeBack, { class: 'quiet' }));
  }

  private save(): void {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...this.waiting.values()].map(({ draft }) => draft)));
    } catch {
      // Over the browser's quota. The message is still sent, but would not survive a reload.
    }
  }
}

/** A folder, or a file that changed after it was picked, would otherwise look like a network fault for ever. */
async function checkReadable(file: File): Promise<void> {
  const reader = file.stream().getReader();
  try {
    await reader.read();
    await reader.cancel();
  } catch {
    throw new Refusal(t.unreadable(file.name));
  }
}
