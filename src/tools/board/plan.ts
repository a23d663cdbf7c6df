import { FarhandError, messageOf } from '../../core/errors.ts';
import { requesterOf } from '../../turns/caller.ts';
import type { ToolContext } from '../capability.ts';
import { actorOf, boardOf, refuseInBoardTurn } from './callers.ts';
import { parseGraph, plannedTask, storeGraph } from './graph.ts';
import { ORIGIN } from './model.ts';
import { planPrompt } from './prompts.ts';
import { refusal, requireBoardName } from './store.ts';
import { summaryOf } from './views.ts';

const MAX_TASKS = 50;

/** Models put words or a code fence around what they were asked to give bare. */
function jsonIn(answer: string): string {
  const from = answer.search(/\{\s*"tasks"/);
  return answer.slice(from < 0 ? answer.indexOf('{') : from, answer.lastIndexOf('}') + 1);
}

export async function plan(context: ToolContext, goal: string, named?: string) {
  const { bot, caller, signal } = context;
  const board = boardOf(context, named);
  refuseInBoardTurn(context);
  requireBoardName(bot, board);
  bot.requireHub();
  const side = bot.conversations.side(caller.conversation, { inherit: true });
  const actor = actorOf(bot, caller);

  async function ask(text: string): Promise<string> {
    const request = {
      origin: { kind: ORIGIN },
      by: requesterOf(caller),
      text,
      awaited: true,
      once: true,
      ...actor.lineage,
    };
    const { done } = bot.turns.submit(side, { ...request, show: 'none' }, { signal, seat: caller.seat });
    const { outcome, answer, problem } = await (caller.turn?.waiting(done) ?? done);
    if (outcome !== 'done') throw new FarhandError(signal.aborted ? 'cancelled' : 'failed', problem ?? outcome);
    return answer;
  }

  let prompt = planPrompt(goal, MAX_TASKS);
  for (let attempt = 1; ; attempt++) {
    const answer = await ask(prompt);
    try {
      const nodes = parseGraph(bot, jsonIn(answer), plannedTask, MAX_TASKS);
      return { tasks: storeGraph(bot, actor, board, nodes).map((task) => summaryOf(bot, task)) };
    } catch (error) {
      if (!(error instanceof FarhandError)) throw error;
      if (attempt === 2) throw refusal(bot, 'failed', (t) => t.badPlan(messageOf(error)));
      prompt = `${error.message}\n\nAnswer again, with only the corrected JSON.`;
    }
  }
}
