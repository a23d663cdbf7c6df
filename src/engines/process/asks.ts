import type { EngineReply } from '../../core/engine.ts';
import type { Action, EngineEvent } from '../../core/engine-events.ts';
import type { Question } from '../../core/question.ts';

/** An engine's request for a person's word, and how to put the reply in the engine's terms. */
export type Ask = ({ action: Action } | { questions: Question[] }) & { resultOf(reply: EngineReply): unknown };

export const isAllowed = (reply: EngineReply): boolean => 'allow' in reply && reply.allow;

/** The approvals and questions that an engine waits on. Each is answered or withdrawn, once. */
export class OpenAsks {
  private readonly open = new Map<string, (reply: EngineReply) => void>();

  constructor(private readonly emit: (event: EngineEvent) => void) {}

  raise(id: string, ask: Ask, send: (result: unknown) => void): void {
    this.open.set(id, (reply) => send(ask.resultOf(reply)));
    this.emit(
      'action' in ask
        ? { type: 'approval', id, action: ask.action }
        : { type: 'question', id, questions: ask.questions },
    );
  }

  respond(id: string, reply: EngineReply): void {
    const answer = this.open.get(id);
    this.open.delete(id);
    answer?.(reply);
  }

  withdraw(id: string): void {
    if (this.open.delete(id)) this.emit({ type: 'withdrawn', id });
  }

  withdrawAll(): void {
    for (const id of [...this.open.keys()]) this.withdraw(id);
  }
}
