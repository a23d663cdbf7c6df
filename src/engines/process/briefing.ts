import { createHash } from 'node:crypto';
import type { KeyValueStore } from '../../core/ports.ts';
import { tryToStore } from './bookkeeping.ts';

const digest = (text: string) => createHash('sha256').update(text).digest('base64url').slice(0, 22);
const keyOf = (sessionId: string) => `briefing/${sessionId}`;

/**
 * Engines fix their system prompt when a session begins and keep it through a resume, so changed instructions travel
 * as a note in the conversation. This remembers which ones the model has, so that a change is told once.
 */
export class Briefing {
  private known: string | undefined;
  private sent: string | undefined;
  private saved: string | undefined;

  constructor(
    private readonly store: KeyValueStore,
    private readonly atOpen: string,
    resumedId?: string,
  ) {
    this.known = resumedId ? store.get(keyOf(resumedId)) : digest(atOpen);
  }

  /** What to tell the model before this turn, if anything. */
  noteFor(instructions: string): string | undefined {
    this.sent = digest(instructions);
    if (this.sent === this.known) return undefined;
    this.known = undefined;
    return `These standing instructions replace the ones that farhand gave earlier.\n\n${instructions}`;
  }

  /** A turn ran to its end, so its note is surely in the history. */
  confirm(sessionId: string): void {
    this.known = this.sent ?? this.known;
    const { known } = this;
    if (!known || known === this.saved || tryToStore(() => this.store.set(keyOf(sessionId), known))) this.saved = known;
  }

  /** Compaction drops the notes, and rebuilds the system prompt from what the session was opened with. */
  compacted(): void {
    this.known = digest(this.atOpen);
    this.sent = undefined;
  }
}
