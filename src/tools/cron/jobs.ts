import * as z from 'zod';
import type { ApprovalMode } from '../../core/engine.ts';
import type { Requester } from '../../core/people.ts';
import { defineSection } from '../../state/config.ts';
import type { TurnOutcome } from '../../turns/request.ts';
import type { Bot } from '../bot.ts';

export const DELIVERY_MODES = ['notify', 'agent'] as const;
export const SESSION_MODES = ['new_per_run', 'reuse'] as const;
export const STATES = ['active', 'paused', 'done'] as const;

/** Runs kept for each job, and finished jobs kept for each conversation. */
export const HISTORY_LENGTH = 20;

export const cronSection = defineSection('cron', z.strictObject({ maxJobs: z.int().min(1).default(100) }).prefault({}));

export const MIGRATIONS = [
  `CREATE TABLE cron_jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    state TEXT NOT NULL, next_at INTEGER, planned_at INTEGER NOT NULL, body TEXT NOT NULL
  );
  CREATE INDEX cron_jobs_due ON cron_jobs (next_at) WHERE state = 'active';
  CREATE INDEX cron_jobs_planned ON cron_jobs (planned_at) WHERE state = 'active';
  CREATE INDEX cron_jobs_by_conversation ON cron_jobs (conversation, state);
  CREATE TABLE cron_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL REFERENCES cron_jobs ON DELETE CASCADE,
    due_at INTEGER NOT NULL, at INTEGER NOT NULL, outcome TEXT NOT NULL, missed INTEGER NOT NULL, detail TEXT
  );
  CREATE INDEX cron_runs_by_job ON cron_runs (job, id);`,
];

/** Either a five-field expression or one moment. */
export interface Schedule {
  cron?: string;
  at?: number;
  timezone: string;
}

export interface Job extends Schedule {
  id: number;
  conversation: number;
  state: (typeof STATES)[number];
  /** The due time that has not fired yet. It counts only while the job is active. */
  nextAt: number;
  /** What the clock said when `nextAt` was worked out. */
  plannedAt: number;
  prompt: string;
  deliveryMode: (typeof DELIVERY_MODES)[number];
  sessionMode: (typeof SESSION_MODES)[number];
  /** Its runs have this role or a lower one, whoever edits or starts it. */
  creator: Requester;
  /** The limits of the delegated turn that made it, which its runs keep. */
  modeCap?: ApprovalMode;
  path?: string[];
  /** It was made in an allowed group, and stops when that group is shut out. */
  grouped: boolean;
  /** Failed runs in a row. */
  failures: number;
}

export interface Run {
  id: number;
  job: number;
  dueAt: number;
  at: number;
  /** `posted`: a reminder went to the outbox. `quiet`: the agent had nothing to report. */
  outcome: TurnOutcome | 'running' | 'posted' | 'quiet' | 'missed' | 'skipped';
  /** Due times that passed without a run. */
  missed: number;
  detail?: string | null;
}

const RUN_COLUMNS = 'id, job, due_at AS dueAt, at, outcome, missed, detail';

export const nameOf = ({ id }: { id: number }): string => `J${id}`;

/** `where` is this folder's own SQL; people's words go in `values`. */
export function selectJobs({ db }: Bot, where: string, ...values: (string | number)[]): Job[] {
  const sql = `SELECT id, conversation, state, next_at AS nextAt, planned_at AS plannedAt, body FROM cron_jobs WHERE ${where}`;
  return db.all<{ body: string }>(sql, ...values).map(({ body, ...row }) => ({ ...JSON.parse(body), ...row }));
}

export const jobById = (bot: Bot, id: number): Job | undefined => selectJobs(bot, 'id = ?', id)[0];

export function recordEvent(bot: Bot, verb: string, job: Job, by?: Requester, data: object = {}): void {
  bot.events.record({ type: `cron.${verb}`, conversation: job.conversation, by, data: { job: nameOf(job), ...data } });
}

/** Inserts a job that has no id yet. Call it in the transaction that records the event. */
export function saveJob({ db }: Bot, job: Omit<Job, 'id'> & { id?: number }): Job {
  const { id, conversation, state, nextAt, plannedAt, ...body } = job;
  const inserted = db.insert(
    `INSERT INTO cron_jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
     SET state = excluded.state, next_at = excluded.next_at, planned_at = excluded.planned_at, body = excluded.body`,
    ...[id, conversation, state, nextAt, plannedAt, JSON.stringify(body)],
  );
  if (state === 'done') {
    db.run(
      `DELETE FROM cron_jobs WHERE id IN (SELECT id FROM cron_jobs WHERE conversation = ? AND state = 'done'
         ORDER BY planned_at DESC, id DESC LIMIT -1 OFFSET ${HISTORY_LENGTH})
       AND NOT EXISTS (SELECT 1 FROM cron_runs WHERE job = cron_jobs.id AND outcome = 'running')`,
      conversation,
    );
  }
  return { ...job, id: id ?? inserted };
}

export function selectRuns({ db }: Bot, where: string, ...values: (string | number)[]): Run[] {
  return db.all<Run>(`SELECT ${RUN_COLUMNS} FROM cron_runs WHERE ${where}`, ...values);
}

export const openRun = (bot: Bot, job: Job): Run | undefined =>
  selectRuns(bot, "job = ? AND outcome = 'running'", job.id)[0];

/** Adds a row to a job's history, with its event. */
export function addRun(bot: Bot, job: Job, run: Pick<Run, 'dueAt' | 'outcome' | 'missed'>, by?: Requester): number {
  const { dueAt, outcome, missed } = run;
  const sql = 'INSERT INTO cron_runs (job, due_at, at, outcome, missed) VALUES (?, ?, ?, ?, ?)';
  const id = bot.db.insert(sql, job.id, dueAt, Date.now(), outcome, missed);
  bot.db.run(
    `DELETE FROM cron_runs WHERE outcome != 'running'
     AND id IN (SELECT id FROM cron_runs WHERE job = ? ORDER BY id DESC LIMIT -1 OFFSET ${HISTORY_LENGTH})`,
    job.id,
  );
  recordEvent(bot, 'fired', job, by, { outcome, missed });
  return id;
}
