import type { Capability } from '../capability.ts';
import { cronSection, MIGRATIONS } from './jobs.ts';
import { followRuns } from './results.ts';
import { startTimer } from './timer.ts';
import { cronAdd, cronHistory, cronList, cronRemove, cronRun, cronToggle, cronUpdate } from './tools.ts';

export const scheduling: Capability = {
  name: 'cron',
  tools: [cronAdd, cronList, cronUpdate, cronRemove, cronToggle, cronRun, cronHistory],
  commands: [
    {
      name: 'cron',
      summary: { en: 'Reminders and scheduled jobs', zh: '提醒和定时任务' },
      role: 'user',
      run: async (words, context) => (await import('./command.ts')).runCron(words, context),
    },
  ],
  sections: [cronSection],
  migrations: MIGRATIONS,
  restored: async (bot, at) => (await import('./restored.ts')).skipPastJobs(bot, at),
  attach: followRuns,
  start: startTimer,
};
