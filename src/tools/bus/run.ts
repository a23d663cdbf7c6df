import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { FarhandError } from '../../core/errors.ts';
import { failureOf } from '../../mcp/backend.ts';
import { untilStored } from '../../state/database.ts';
import type { Caller } from '../../turns/caller.ts';
import type { Bot } from '../bot.ts';
import type { ToolContext } from '../capability.ts';
import { delegate } from './hop.ts';
import { type Line, LiveMessage, lineOf } from './live.ts';
import type { Peer } from './peers.ts';
import type { Outcome } from './shapes.ts';
import { type Job, type RunState, Runs, type StoredRun, shutdowns } from './store.ts';
import { texts } from './texts.ts';

interface Step {
  stage?: string;
  /** Steps in different lanes of one peer run side by side. */
  lane?: number;
  /** An answer that fails `test` is not kept. The peer gets one more try, with `advice`, before `error` is thrown. */
  check?: { test(answer: string): boolean; advice: string; error: FarhandError };
}

export type Result = Omit<Outcome, 'run' | 'status'>;

/** Calls that go on with a run that is stored already. Whoever made the call also closes that run. */
const resumed = new WeakMap<Caller, StoredRun>();
/** The way to stop each run that is under way, by bot and id. */
const stoppers = new Map<string, AbortController>();

/**
 * One workflow at work. A finished step is stored under its peer and prompt, so continuing is just
 * running the workflow again: whatever was answered before is not asked twice.
 */
export class Run {
  readonly failures: { peer?: string; error: unknown }[] = [];
  private readonly runs: Runs;
  private readonly lines: Line[] = [];
  private readonly live?: LiveMessage;

  constructor(
    readonly context: ToolContext,
    private readonly stored: StoredRun,
    shown: boolean,
  ) {
    this.runs = new Runs(context.bot);
    if (shown) this.live = new LiveMessage(context.bot, context.caller.conversation, stored, this.lines);
  }

  async step(peer: Peer, prompt: string, { stage, lane = 0, check }: Step = {}): Promise<string> {
    const { context, runs, stored } = this;
    const key = createHash('sha1')
      .update(JSON.stringify([stage, peer.name, prompt]))
      .digest('base64');
    const line: Line = { peer: peer.name, stage, state: 'queued' };
    const mark = (state: Line['state']) => {
      line.state = state;
      this.live?.changed();
      context.progress(this.lines.slice(-10).map(lineOf).join(', '));
    };
    this.lines.push(line);
    try {
      let answer = runs.kept(stored, key);
      if (answer === undefined) {
        const hop = { run: stored.id, peer, prompt, lane, moved: mark };
        let fresh = await delegate(context, hop);
        if (check && !check.test(fresh)) {
          fresh = await delegate(context, { ...hop, prompt: `${prompt} ${check.advice}` });
          if (!check.test(fresh)) throw check.error;
        }
        await untilStored(() => runs.keep(stored, key, { stage, peer: peer.name, answer: fresh }));
        answer = fresh;
      }
      mark('done');
      return answer;
    } catch (error) {
      mark(context.signal.aborted ? 'stopped' : 'failed');
      throw error;
    }
  }

  /** For work whose failure must not end the work beside it. */
  async attempt<Value>(peer: string, work: () => Promise<Value>): Promise<Value | undefined> {
    try {
      return await work();
    } catch (error) {
      this.failures.push({ peer, error });
      return undefined;
    }
  }

  /** With no finished work a failure is thrown. With some, that work is the result, beside what failed. */
  async perform(workflow: (run: Run) => Promise<Result | undefined>): Promise<Outcome> {
    const result = await workflow(this).catch((error) => void this.failures.push({ error }));
    this.live?.end();
    this.context.signal.throwIfAborted();
    const run = this.stored.id;
    if (!this.failures.length) return { run, status: 'done', ...result };
    const failed = this.failures.map(({ peer, error }) => ({ peer, ...failureOf(error) }));
    const results = result?.results ?? this.runs.steps(this.stored);
    if (results.length) return { run, status: 'incomplete', results, failed };
    if (failed.length === 1) throw this.failures[0]?.error;
    const code = failed.map((each) => each.code).reduce((a, b) => (a === b ? a : 'failed'));
    const message = [...new Set(failed.map((each) => each.message))].join('\n');
    throw new FarhandError(code, message, { retry: failed.some(({ retry }) => retry) });
  }
}

export const stateAfter = (outcome: Outcome | undefined, stopped: boolean): RunState =>
  outcome?.status ?? (stopped ? 'stopped' : 'incomplete');

/** Ends a run, with `report` in the same transaction. One that a shutdown cut short is left for the next start. */
export async function closeRun(bot: Bot, run: StoredRun, state: RunState, report?: () => void): Promise<void> {
  if (!bot.db.sqlite.open || (state === 'incomplete' && shutdowns.get(bot)?.aborted)) return;
  await untilStored(() =>
    bot.db.quickTransaction(() => {
      new Runs(bot).setState(run, state);
      report?.();
    }),
  );
}

/** Does the work under a signal that `stopRun` can abort too. */
export async function stoppable<Value>(
  bot: Bot,
  { id }: StoredRun,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const stopper = new AbortController();
  const signal = AbortSignal.any([outer, stopper.signal]);
  stoppers.set(`${bot.name}#${id}`, stopper);
  try {
    return await work(signal);
  } finally {
    stoppers.delete(`${bot.name}#${id}`);
  }
}

export function stopRun(bot: Bot, { id }: StoredRun): boolean {
  const stopper = stoppers.get(`${bot.name}#${id}`);
  stopper?.abort(new FarhandError('cancelled', texts[bot.locale].stopped));
  return !!stopper;
}

/** Makes a stored run's tool call, with this caller's rights. */
export function resume(
  { bot, caller, progress }: Pick<ToolContext, 'bot' | 'caller' | 'progress'>,
  run: StoredRun,
  signal: AbortSignal,
): Promise<Outcome> {
  const own = { ...caller };
  resumed.set(own, run);
  return bot.tools.call(own, `bus_${run.workflow}`, run.input, { signal, progress }) as Promise<Outcome>;
}

/** Does a run's work, and stores how it ended. */
export function conclude(
  { bot, signal: outer }: ToolContext,
  run: StoredRun,
  work: (signal: AbortSignal) => Promise<Outcome>,
): Promise<Outcome> {
  return stoppable(bot, run, outer, async (signal) => {
    let outcome: Outcome | undefined;
    try {
      outcome = await work(signal);
      return outcome;
    } finally {
      await closeRun(bot, run, stateAfter(outcome, signal.aborted && signal.reason?.outcome !== 'interrupted'));
    }
  });
}

/** What every workflow's tool does around its own steps. */
export function withRun(
  context: ToolContext,
  job: Job,
  workflow: (run: Run) => Promise<Result | undefined>,
): Promise<Outcome> {
  const { bot, caller } = context;
  bot.requireHub();
  const earlier = resumed.get(caller);
  const stored = earlier ?? new Runs(bot).begin(caller, job);
  // A turn's own live view shows a single question well enough.
  const shown =
    caller.door === 'turn' ? job.workflow !== 'ask' && !stored.nested : !!earlier && caller.door === 'command';
  const perform = (signal: AbortSignal) => {
    setMaxListeners(0, signal);
    return new Run({ ...context, signal }, stored, shown).perform(workflow);
  };
  return earlier ? perform(context.signal) : conclude(context, stored, perform);
}
