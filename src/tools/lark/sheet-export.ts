import { createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { path } from '../../channels/lark/api.ts';
import { FarhandError } from '../../core/errors.ts';
import { MINUTE } from '../../core/timing.ts';
import type { ToolContext } from '../capability.ts';
import { writeForCaller } from '../workspace-files.ts';
import { Session } from './session.ts';
import { locate } from './sheets.ts';

const LONGEST_EXPORT_MS = 5 * MINUTE;
const UNDER_WAY = [1, 2];

interface Outcome {
  job_status: number;
  job_error_msg?: string;
  file_token?: string;
  file_name?: string;
}

/** Lark sends no event when an export is done, so this asks, less and less often. */
async function outcomeOf(context: ToolContext, session: Session, ticket: string, token: string): Promise<Outcome> {
  const deadline = Date.now() + LONGEST_EXPORT_MS;
  for (let waitMs = 250; Date.now() < deadline; waitMs = Math.min(waitMs * 2, 10_000)) {
    await sleep(waitMs, undefined, { signal: context.signal });
    const task = path`drive/v1/export_tasks/${ticket}`;
    const { result } = await session.call<{ result: Outcome }>('GET', task, { query: { token } });
    if (!UNDER_WAY.includes(result.job_status)) return result;
    context.progress('Lark is exporting');
  }
  throw new FarhandError('timeout', 'Lark did not finish the export in five minutes. Try again later.');
}

export async function exportSheet(
  context: ToolContext,
  input: { sheet: string; format?: string; tab?: string; asMe?: boolean },
) {
  const { format = 'xlsx' } = input;
  const session = await Session.open(context, input);
  const { token, range } = await locate(session, input.sheet, input.tab);
  const { ticket } = await session.call<{ ticket: string }>('POST', 'drive/v1/export_tasks', {
    body: { file_extension: format, token, type: 'sheet', sub_id: format === 'csv' ? range.tab.sheet_id : undefined },
  });
  const { file_token, file_name = token, job_status, job_error_msg } = await outcomeOf(context, session, ticket, token);
  if (!file_token) throw new FarhandError('failed', `Lark could not export it: ${job_error_msg ?? job_status}.`);

  const [saved = ''] = await writeForCaller(context, async (cwd) => {
    // A new folder each time, so that a title can neither overwrite a file nor follow a link.
    await mkdir(cwd, { recursive: true });
    const folder = await mkdtemp(join(cwd, 'export-'));
    const name = file_name.replace(/[/\\:\p{Cc}]/gu, '_').slice(0, 60);
    const file = join(folder, `${name.toWellFormed()}.${format}`);
    try {
      const bytes = await session.api.download(
        path`drive/v1/export_tasks/file/${file_token}/download`,
        session.identity,
      );
      await pipeline(bytes, createWriteStream(file));
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
    return [file];
  });
  return { path: saved };
}
