import type { Bot } from '../bot.ts';
import { upcoming } from './calendar.ts';
import { saveJob, selectJobs } from './jobs.ts';

/** What came due before a restore may have fired in the original. */
export function skipPastJobs(bot: Bot, restoredAt: number): void {
  bot.db.transaction(() => {
    for (const job of selectJobs(bot, "state = 'active' AND next_at <= ?", restoredAt)) {
      const [next] = upcoming(job, restoredAt, 1);
      saveJob(bot, { ...job, plannedAt: restoredAt, nextAt: next ?? job.nextAt, state: next ? 'active' : 'done' });
    }
  });
}
