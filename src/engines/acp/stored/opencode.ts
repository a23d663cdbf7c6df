import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import type { Launch } from '../../../core/engine.ts';
import type { Listed, Query, Totals } from '../profile.ts';
import { homeOf } from './files.ts';

function select<Row>(env: Launch['env'], sql: string, parameters: object): Row[] {
  const data = env.XDG_DATA_HOME ?? join(homeOf(env), '.local/share');
  const file = resolve(data, 'opencode', env.OPENCODE_DB ?? 'opencode.db');
  if (!existsSync(file)) return [];
  const database = new Database(file, { readonly: true, timeout: 200 });
  try {
    return database.prepare<object, Row>(sql).all(parameters);
  } finally {
    database.close();
  }
}

/** Its `session/list` covers one project, and needs the program started. */
export const opencodeSessions = (env: Launch['env'], { limit, id }: Query): Listed[] =>
  select(
    env,
    `SELECT id, directory AS cwd, time_updated AS updatedAt, title AS preview FROM session
     WHERE parent_id IS NULL AND time_archived IS NULL AND (:id IS NULL OR id = :id)
       AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id)
     ORDER BY time_updated DESC LIMIT :limit`,
    { limit, id: id ?? null },
  );

/** Over ACP it reports only a turn's last model call. */
export const opencodeTotals = (env: Launch['env'], id: string): Totals | undefined =>
  select<Totals>(
    env,
    `SELECT tokens_input + tokens_cache_read + tokens_cache_write AS inputTokens, tokens_cache_read AS cachedTokens,
       tokens_output + tokens_reasoning AS outputTokens, cost AS costUsd FROM session WHERE id = :id`,
    { id },
  )[0];
