import { createHash } from 'node:crypto';
import { FarhandError } from '../../core/errors.ts';
import { failureOf } from '../../mcp/backend.ts';
import { untilStored } from '../../state/database.ts';
import type { ToolContext } from '../capability.ts';
import { delegate } from './hop.ts';
import { type Line, LiveMessage, lineOf } from './live.ts';
import type { Peer } from './peers.ts';
import type { Outcome } from './shapes.ts';
import { Runs, type StoredRun } from './store.ts';

interface Step {
  stage?: string;
  /** Steps in different lanes of one peer run side by side. */
  lane?: number;
  /** An answer that fails `test` is not kept. The peer gets one more try, with `advice`, before `error` is thrown. */
  check?: { test(answer: string): boolean; advice: string; error: FarhandError };
}

export type Result = Omit<Outcome, 'run' | 'status'>;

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
