import type { Goal } from '../../core/engine.ts';
import type { KeyValueStore } from '../../core/ports.ts';
import { tryToStore } from '../process/bookkeeping.ts';

/** Claude Code reports nothing about a goal, and restores it with its session. So the adapter keeps the record. */
export class GoalRecord {
  current?: Goal;
  private sessionId?: string;

  constructor(
    private readonly store: KeyValueStore,
    resumedId?: string,
  ) {
    this.current = resumedId ? store.get(`goal/${resumedId}`) : undefined;
  }

  /** Claude Code still holds the goal, and would pursue it after any prompt. */
  get isLive(): boolean {
    return this.current?.status === 'active' || this.current?.status === 'clearing';
  }

  belongsTo(sessionId: string): void {
    this.sessionId = sessionId;
    if (this.current) this.set(this.current);
  }

  set(goal: Goal | undefined): void {
    this.current = goal;
    if (!this.sessionId) return;
    if (goal) this.store.set(`goal/${this.sessionId}`, goal);
    else this.store.delete(`goal/${this.sessionId}`);
  }

  /** Claude Code has let go of the goal. */
  settle(status: 'complete' | 'paused'): void {
    if (this.isLive)
      tryToStore(() => this.set(this.current?.status === 'active' ? { ...this.current, status } : undefined));
  }
}
