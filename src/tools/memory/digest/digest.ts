import { setTimeout as sleep } from 'node:timers/promises';
import { FarhandError, messageOf } from '../../../core/errors.ts';
import { MINUTE } from '../../../core/timing.ts';
import { type Job, oneAtATime } from '../job.ts';
import { type Line, linesAfter } from '../log.ts';
import { mustWait } from '../models/models.ts';
import { MAX_LINE_LENGTH } from '../models/transcript.ts';
import { embedInBackground } from '../recall/recall.ts';
import { addRecord, recordsOf, removeRecords } from '../records.ts';
import { chatOf, count, setState, stateOf } from '../scopes.ts';
import { tuningOf } from '../tuning.ts';
import { extract, type Reading } from './extract.ts';
import { summariseDropped } from './summary.ts';
import { writeReading } from './write.ts';

const FULL = { bytes: 20_000, words: 2500, han: 5000 };
const FIRST_RETRY_MS = 1000;

/** The lines that the next digest reads, and when it is due: at once if the batch is full. */
export function nextBatch({ bot, scope }: Job): { lines: Line[]; dueAt: number } | undefined {
  const { digestMessages, digestMinutes } = tuningOf(bot, scope);
  const waiting = linesAfter(bot.db, scope, stateOf(bot.db, scope).digested ?? 0, digestMessages);
  const size = { bytes: 0, words: 0, han: 0 };
  const filled = waiting.findIndex((line, i) => {
    const text = line.text.slice(0, MAX_LINE_LENGTH);
    size.bytes += Buffer.byteLength(text);
    size.words += text.split(/\s+/).length;
    size.han += text.match(/\p{sc=Han}/gu)?.length ?? 0;
    return i + 1 === digestMessages || size.bytes >= FULL.bytes || size.words >= FULL.words || size.han >= FULL.han;
  });
  if (filled >= 0) return { lines: waiting.slice(0, filled + 1), dueAt: 0 };
  return waiting[0] && { lines: waiting, dueAt: waiting[0].at + digestMinutes * MINUTE };
}

async function extractWithRetries(job: Job, lines: Line[]): Promise<Reading[] | { problem: string }> {
  const { digestAttempts } = tuningOf(job.bot, job.scope);
  let mistake: string | undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      return await extract(job, lines, mistake);
    } catch (error) {
      if (mustWait(error) || !(error instanceof FarhandError)) throw error;
      if (attempt >= digestAttempts) return { problem: messageOf(error) };
      if (error.retry) await sleep(FIRST_RETRY_MS * 3 ** (attempt - 1), undefined, { signal: job.signal });
      else mistake = error.message;
    }
  }
}

/**
 * The facts and the mark that the lines are done are one transaction, so a crash leaves the graph as it was.
 * `markDone` gives false if another process was first.
 */
async function digestLines(job: Job, lines: Line[], markDone: () => boolean): Promise<void> {
  const { bot, scope } = job;
  const { erasures } = stateOf(bot.db, scope);
  const range = { first: lines[0]?.id ?? 0, last: lines.at(-1)?.id ?? 0 };
  const result = await extractWithRetries(job, lines);
  const facts = bot.db.transaction(() => {
    if (stateOf(bot.db, scope).erasures !== erasures || !markDone()) return undefined;
    count(bot.db, scope, 'digests');
    if (Array.isArray(result)) return result.reduce((sum, reading) => sum + writeReading(bot.db, scope, reading), 0);
    addRecord(bot.db, scope, 'dead', { ...range, ...result });
    return 0;
  });
  const line = { chat: chatOf(bot, scope).key, lines: `${range.first}-${range.last}` };
  if (facts === undefined) bot.log.info('digest', { ...line, outcome: 'overtaken' });
  else if (Array.isArray(result)) bot.log.info('digest', { ...line, outcome: 'written', facts });
  else bot.log.error('digest', { ...line, outcome: 'dead_letter', ...result });
}

/** Digests the batches that are `full`, those that are also `due` by their age, or `all` lines. */
export function digestDue(job: Job, which: 'full' | 'due' | 'all' = 'due'): Promise<void> {
  const { db } = job.bot;
  const deadline = () => ({ full: 0, due: Date.now(), all: Infinity })[which];
  return oneAtATime(job, 'digest', async () => {
    for (let batch = nextBatch(job); batch && batch.dueAt <= deadline(); batch = nextBatch(job)) {
      const before = stateOf(db, job.scope).digested;
      const digested = batch.lines.at(-1)?.id;
      await digestLines(job, batch.lines, () => {
        if (stateOf(db, job.scope).digested !== before) return false;
        setState(db, job.scope, { digested });
        return true;
      });
      embedInBackground(job);
      await summariseDropped(job);
    }
  });
}

/** Reads the lines of each dead letter again. One that fails again is a new dead letter. */
export function retryDeadLetters(job: Job): Promise<void> {
  const { bot, scope } = job;
  return oneAtATime(job, 'digest', async () => {
    for (const dead of recordsOf(bot.db, scope, 'dead')) {
      const sql = 'SELECT * FROM memory_log WHERE scope = ? AND id BETWEEN ? AND ? ORDER BY id';
      await digestLines(
        job,
        bot.db.all<Line>(sql, scope.id, dead.first, dead.last),
        () => removeRecords(bot.db, [dead]) > 0,
      );
    }
  });
}
