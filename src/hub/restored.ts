import { readFileSync, rmSync } from 'node:fs';
import { restoredMark } from '../state/holds.ts';
import type { Bot } from '../tools/bot.ts';
import { upcoming } from '../tools/cron/calendar.ts';
import { saveJob, selectJobs } from '../tools/cron/jobs.ts';
import { interruptedResult, recordResult } from '../turns/run/ending.ts';

/** Everything else that would speak or run by itself at a start. */
const DROP_OPEN_WORK = `
  UPDATE outbox SET state = 'superseded' WHERE state = 'pending';
  UPDATE inbox SET command = NULL WHERE command IS NOT NULL;
  DELETE FROM key_values WHERE scope = 'cards';
  -- Where a channel would catch up from, and the previews that it would clear away.
  DELETE FROM key_values WHERE scope GLOB 'channel:*' AND (key = 'since' OR key GLOB 'cursor:*' OR key GLOB 'live:*');
  UPDATE limits SET retry_at = NULL;
  UPDATE bus_runs SET state = 'interrupted' WHERE state IN ('running', 'orphaned');
  UPDATE boards SET dispatch = json_set(dispatch, '$.on', json('false')) WHERE dispatch IS NOT NULL;
  UPDATE tasks SET details = json_remove(details, '$.submittedBy') WHERE details ->> 'submittedBy' IS NOT NULL;`;

function skipPastJobs(bot: Bot, restoredAt: number): void {
  for (const job of selectJobs(bot, "state = 'active' AND next_at <= ?", restoredAt)) {
    const [next] = upcoming(job, restoredAt, 1);
    saveJob(bot, { ...job, plannedAt: restoredAt, nextAt: next ?? job.nextAt, state: next ? 'active' : 'done' });
  }
}

/**
 * At a restored bot's first start. The original went on after the backup, so whatever was open or
 * has come due since may have happened already: none of it is sent or run.
 */
export function settleRestored(bot: Bot): void {
  const mark = restoredMark(bot.paths.folder);
  const restoredAt = Number(readFileSync(mark, 'utf8')) || Date.now();
  bot.db.transaction(() => {
    for (const { id, request, answer, conversation: place } of bot.turns.store.unfinished()) {
      const conversation = bot.conversations.byId(place);
      const result = interruptedResult(bot, request, answer ?? '');
      if (conversation) recordResult(bot, { id, conversation, request }, { result });
    }
    skipPastJobs(bot, restoredAt);
    bot.db.sqlite.exec(DROP_OPEN_WORK);
    bot.events.record({ type: 'bot.restored' });
  });
  rmSync(mark);
}
