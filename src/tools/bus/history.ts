import { FarhandError } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import { lowerRole, mayControl } from '../../core/people.ts';
import { redact } from '../../core/secrets.ts';
import { type Caller, seesWholeBot } from '../../turns/caller.ts';
import type { ToolContext } from '../capability.ts';
import { conclude, resume, stopRun } from './lifecycle.ts';
import type { Outcome } from './shapes.ts';
import { Runs, type StoredRun } from './store.ts';
import { texts } from './texts.ts';

/** Looking at stored runs, stopping one, and going on with one. */

const LISTED_RUNS = 10;

function runNamed({ bot, caller, locale }: ToolContext, id: number): StoredRun {
  const run = new Runs(bot).byId(id);
  const here = run && bot.conversations.byId(run.conversation)?.anchor === caller.conversation.anchor;
  if (run && (here || seesWholeBot(caller)) && mayControl(caller, run.by)) return run;
  throw new FarhandError('not_found', texts[locale].noRun(id));
}

export function listRuns(context: ToolContext, id?: number) {
  const { bot, caller } = context;
  const runs = new Runs(bot);
  const chosen =
    id === undefined
      ? runs.recent(LISTED_RUNS, seesWholeBot(caller) ? undefined : caller.conversation.anchor)
      : [runNamed(context, id)];
  return {
    runs: chosen
      .filter((run) => mayControl(caller, run.by))
      .map((run) => ({
        id: run.id,
        workflow: run.workflow,
        state: run.state,
        words: excerpt(redact(run.input.prompt)),
        results: id === undefined ? undefined : runs.steps(run),
      })),
  };
}

export const stop = (context: ToolContext, id: number) => ({ stopped: stopRun(context.bot, runNamed(context, id)) });

/** Marks an unfinished run as running again. It keeps its place and its person, and a user's run stays a user's. */
export function reopen(context: ToolContext, id: number): { run: StoredRun; caller: Caller } {
  const { bot, caller, locale } = context;
  const t = texts[locale];
  bot.requireHub();
  const run = runNamed(context, id);
  const conversation = bot.conversations.byId(run.conversation);
  if (run.state === 'running') throw new FarhandError('conflict', t.stillRunning(id));
  if (run.state === 'done' || run.nested || !conversation) throw new FarhandError('conflict', t.nothingLeft(id));
  new Runs(bot).setState(run, 'running');
  const by = {
    role: lowerRole(caller.role, run.by.role),
    person: run.by.role === 'user' ? run.by.person : caller.person,
  };
  return { run, caller: { ...caller, ...by, conversation, seat: { bot, conversation } } };
}

export function continueRun(context: ToolContext, id: number): Promise<Outcome> {
  const { run, caller } = reopen(context, id);
  return conclude(context, run, (signal) => resume({ ...context, caller }, run, signal));
}
