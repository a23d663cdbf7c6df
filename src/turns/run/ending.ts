import type { EngineDefinition } from '../../core/engine.ts';
import type { EngineFailure } from '../../core/engine-events.ts';
import { messageOf } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import type { BotCore } from '../bot-core.ts';
import type { Button, Message } from '../outbox/message.ts';
import { type TurnRecord, type TurnRequest, type TurnResult, wordsOf } from '../request.ts';
import { machineTexts } from '../sessions/texts.ts';
import { turnTexts } from '../texts.ts';
import type { Turn } from '../turn.ts';

/** How a turn ended, and what is still to be said about it. */
export interface Ending {
  result: TurnResult;
  /** The engine that ran it, if it got that far. */
  engine?: string;
  prompt?: string;
  /** Text that the engine wrote and the person has not been sent. */
  unsent?: string;
  /** What to show for a paused turn. */
  pause?: Message;
}

export const continueButton = (bot: BotCore, turn: number): Button => ({
  label: turnTexts[bot.locale].continueButton,
  command: `/continue ${turn}`,
});

export function interruptedResult(bot: BotCore, request: TurnRequest, answer: string): TurnResult {
  return { outcome: 'interrupted', answer, problem: turnTexts[bot.locale].interrupted(excerpt(wordsOf(request))) };
}

/** The turn's machine is gone. If the engine had the prompt, that is an interruption. */
export function lostResult(bot: BotCore, turn: Turn, failure: EngineFailure, answer: string): TurnResult {
  const t = machineTexts[bot.locale];
  const machine = turn.conversation.preferences.machine ?? '';
  const began = turn.phase === 'running';
  const sentence = began ? t.lost(machine, excerpt(wordsOf(turn.request))) : t.unreachable(machine);
  return { outcome: began ? 'interrupted' : 'failed', answer, failure, problem: explained(sentence, failure) };
}

function explained(sentence: string, failure: EngineFailure): string {
  const detail = excerpt(failure.detail, 400);
  return detail ? `${sentence}\n(${detail})` : sentence;
}

export function failedResult(
  bot: BotCore,
  engine: EngineDefinition,
  failure: EngineFailure,
  answer: string,
): TurnResult {
  const t = turnTexts[bot.locale].failure;
  const { kind, resetsAt } = failure;
  const format = { weekday: 'short', hour: '2-digit', minute: '2-digit', month: 'short', day: 'numeric' } as const;
  const sentence =
    kind === 'limit'
      ? t.limit(
          engine.title,
          resetsAt
            ? new Date(resetsAt).toLocaleString(bot.locale, { ...format, timeZone: bot.settings.timezone })
            : undefined,
        )
      : t[kind === 'lost' ? 'other' : kind](engine.title, kind === 'login' ? engine.fixes.login : engine.fixes.install);
  return { outcome: 'failed', answer, failure, problem: explained(sentence, failure) };
}

function lastWord(bot: BotCore, turn: Turn, { result, unsent, pause }: Ending): Message | undefined {
  const t = turnTexts[bot.locale];
  const { outcome, problem = '', failure } = result;
  const { work, quietWord, origin } = turn.request;
  const resume = continueButton(bot, turn.id);
  if (pause) return { ...pause, buttons: [[resume], ...(pause.buttons ?? [])] };
  const halted = outcome === 'cancelled' || outcome === 'stopped';
  if (halted && !turn.stoppedElsewhere) return unsent ? { markdown: unsent } : undefined;
  if (outcome === 'done') {
    if (turn.spoke || quietWord || origin.kind === 'unprompted') return undefined;
    return { markdown: work?.kind === 'compact' ? t.compacted : t.noText };
  }
  // Apart from the notice, which an unclosed code block in the text would swallow.
  if (unsent) bot.outbox.post(turn.conversation, unsent, { turn: turn.id });
  const offers = failure ? bot.hooks.offer.flatMap((offer) => offer(turn, failure)) : [];
  const mayContinue = outcome === 'interrupted' || ['crashed', 'lost', 'other'].includes(failure?.kind ?? '');
  const buttons = [...(mayContinue ? [resume] : []), ...offers].map((button) => [button]);
  return { markdown: `${outcome === 'interrupted' ? '' : halted ? '⏹ ' : '⚠️ '}${escapeMarkdown(problem)}`, buttons };
}

/** Closes the turn's row, logs it and tells the hooks. Call it inside a transaction. */
export function recordResult(
  bot: BotCore,
  turn: TurnRecord,
  { result, engine, prompt }: Ending,
  tookMs?: number,
): void {
  const { outcome, answer, problem, failure } = result;
  bot.turns.store.end(turn.id, outcome, { answer, engine, prompt });
  const data = { outcome, engine, origin: turn.request.origin.kind, tookMs, problem, failure: failure?.kind };
  bot.events.record({
    type: 'turn.ended',
    conversation: turn.conversation.id,
    turn: turn.id,
    by: turn.request.by,
    data,
  });
  for (const hook of bot.hooks.ended) {
    try {
      bot.db.transaction(() => hook(turn, result));
    } catch (error) {
      if (!bot.db.sqlite.inTransaction) throw error;
      bot.log.error('A hook failed at the end of a turn', { turn: turn.id, error: messageOf(error) });
    }
  }
}

/** Every turn ends visibly: what the person is told is stored with the turn's end. */
export function recordEnding(bot: BotCore, turn: Turn, ending: Ending): void {
  const message = turn.request.show === 'none' ? undefined : lastWord(bot, turn, ending);
  if (message) turn.say(message, ending.result.outcome);
  recordResult(bot, turn, ending, turn.startedAt && Date.now() - turn.startedAt);
}
