import { messageOf } from '../../../core/errors.ts';
import { excerpt } from '../../../core/markdown-text.ts';
import type { Job } from '../job.ts';
import { linesAfter } from '../log.ts';
import { askText, mustWait } from '../models/models.ts';
import { GUARDRAIL, transcript } from '../models/transcript.ts';
import { addRecord, recordsOf, removeRecords } from '../records.ts';
import { chatOf, setState, stateOf } from '../scopes.ts';
import { tuningOf } from '../tuning.ts';

const KEPT_SUMMARIES = 2;
const MAX_FAILURES = 3;
const MAX_CHUNK = 400;
const MAX_SUMMARY_LENGTH = 2000;

const SYSTEM = `Summarise this stretch of a group chat in one short paragraph, in the chat's language: the topics, who said what that matters, and what is still open.\n\n${GUARDRAIL}`;

/** The companion's context keeps about one batch of digested lines. What is older leaves it as a summary. */
export async function summariseDropped(job: Job): Promise<void> {
  const { bot, scope } = job;
  const { digested = 0, summarised = 0, summaryFailures = 0, erasures } = stateOf(bot.db, scope);
  const { digestMessages } = tuningOf(bot, scope);
  const chunk = linesAfter(bot.db, scope, summarised, MAX_CHUNK + digestMessages)
    .filter(({ id }) => id <= digested)
    .slice(0, -digestMessages);
  const [first, last] = [chunk[0]?.id, chunk.at(-1)?.id];
  if (!first || !last || chunk.length < digestMessages / 2) return;
  try {
    const text = await askText(job, 'summary', { system: SYSTEM, text: transcript(chunk, bot.settings.timezone) });
    if (!text) throw new Error('The summary is empty.');
    bot.db.transaction(() => {
      if (stateOf(bot.db, scope).erasures !== erasures) return;
      addRecord(bot.db, scope, 'summary', { first, last, text: excerpt(text, MAX_SUMMARY_LENGTH) });
      removeRecords(bot.db, recordsOf(bot.db, scope, 'summary').slice(0, -KEPT_SUMMARIES));
      setState(bot.db, scope, { summarised: last, summaryFailures: 0 });
    });
  } catch (error) {
    job.signal?.throwIfAborted();
    if (mustWait(error)) return;
    const givenUp = summaryFailures + 1 >= MAX_FAILURES;
    setState(
      bot.db,
      scope,
      givenUp ? { summarised: last, summaryFailures: 0 } : { summaryFailures: summaryFailures + 1 },
    );
    const fields = { chat: chatOf(bot, scope).key, lines: `${first}-${last}`, error: messageOf(error) };
    if (givenUp) bot.log.error('Old lines left the context without a summary', fields);
    else bot.log.warn('A summary failed', fields);
  }
}
