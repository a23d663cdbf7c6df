import { messageOf } from '../../core/errors.ts';
import { escapeMarkdown } from '../../core/markdown-text.ts';
import type { Locale } from '../../core/texts.ts';
import { failureOf, type ToolFailure } from '../../mcp/backend.ts';
import type { Caller } from '../../turns/caller.ts';
import type { Button, Message } from '../../turns/outbox/message.ts';
import type { Bot } from '../bot.ts';
import { closeRun, resume, stateAfter, stoppable } from './lifecycle.ts';
import { labelOf, progressOf, titleOf } from './live.ts';
import type { Outcome } from './shapes.ts';
import { Runs, type StoredRun, type StoredStep } from './store.ts';
import { texts } from './texts.ts';

/** Runs that a person starts in chat. The stored run, not the command, owes them an ending. */

const continueButton = (locale: Locale, { id }: StoredRun): Button => ({
  label: texts[locale].continueButton,
  command: `/bus continue ${id}`,
});

/** A message for each answer, so that one peer's unclosed code block cannot swallow the next. */
export const answerOf = (locale: Locale, step: StoredStep): Message => ({
  markdown: `**${escapeMarkdown(labelOf(step))}**\n\n${step.answer || texts[locale].noText}`,
});

function problemsOf(
  locale: Locale,
  run: StoredRun,
  failed: Pick<ToolFailure, 'message'>[],
  buttons: Button[],
): Message {
  const lines = [...new Set(failed.map(({ message }) => `⚠️ ${escapeMarkdown(message)}`))];
  const kept = buttons.length > 1 ? [texts[locale].kept(run.id)] : [];
  return { markdown: [...lines, ...kept].join('\n\n'), buttons: buttons.length ? [buttons] : undefined };
}

function reportOf(locale: Locale, run: StoredRun, outcome: Outcome): Message[] {
  const t = texts[locale];
  const { answer, review, approved, results = [], failed } = outcome;
  const answers = (steps: StoredStep[]) => steps.map((step) => answerOf(locale, step));
  if (failed) {
    const show = { label: t.showButton, command: `/bus show ${run.id}`, keep: true };
    const all = run.workflow === 'fan' || run.workflow === 'verify';
    const buttons = [continueButton(locale, run), ...(all ? [] : [show])];
    return [...answers(all ? results : []), problemsOf(locale, run, failed, buttons)];
  }
  if (run.workflow === 'fan') return answers(results);
  if (run.workflow === 'ask') return answers([{ peer: String(run.input.bot), answer: answer ?? '' }]);
  const reviewed = review !== undefined && (run.workflow === 'verify' || !approved);
  const verdict = { markdown: `${approved ? t.passed : t.notPassed}\n\n${review}` };
  return [{ markdown: answer || t.noText }, ...(reviewed ? [verdict] : [])];
}

/** Works on a stored run until it ends, and reports in its conversation. `/stop` ends it. It never rejects. */
export async function launch(bot: Bot, caller: Caller, run: StoredRun): Promise<void> {
  const errand = new AbortController();
  bot.errands.set(errand, caller);
  await stoppable(bot, run, errand.signal, async (signal) => {
    let outcome: Outcome | undefined;
    let messages: Message[];
    try {
      outcome = await resume({ bot, caller, progress: () => {} }, run, signal);
      messages = reportOf(bot.locale, run, outcome);
    } catch (error) {
      const failure = failureOf(error);
      const again = failure.retry ? [continueButton(bot.locale, run)] : [];
      // Whoever stopped it has been told so.
      messages = signal.aborted ? [] : [problemsOf(bot.locale, run, [failure], again)];
    }
    bot.errands.delete(errand);
    await closeRun(bot, run, stateAfter(outcome, signal.aborted), () => {
      for (const message of messages) bot.outbox.post(caller.conversation, { replyTo: run.replyTo, ...message });
    });
  }).catch((error) => bot.log.error('A run could not be closed', { run: run.id, error: messageOf(error) }));
}

/** After a restart. No stage runs again by itself, since it may have changed things. */
export function offerOrphans(bot: Bot): void {
  const runs = new Runs(bot);
  for (const run of runs.orphans()) {
    const conversation = bot.conversations.byId(run.conversation);
    const steps = runs.steps(run);
    bot.db.transaction(() => {
      runs.setState(run, 'interrupted');
      const done = steps.map((step) => ({ ...step, state: 'done' as const }));
      if (run.message) bot.outbox.revise(run.message, { markdown: progressOf(run, done) });
      // A single question from a turn or a tool is part of that work, which has its own notice.
      if (!conversation || run.nested || (run.workflow === 'ask' && !run.fromChat)) return;
      bot.outbox.post(conversation, {
        markdown: `${titleOf(run)}\n\n${texts[bot.locale].interrupted(steps.length)}`,
        buttons: [[continueButton(bot.locale, run)]],
      });
    });
  }
}
