import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { copyFile, type FileHandle, mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { FarhandError, systemCodeOf } from '../../core/errors.ts';
import { KEEP_FILES_DAYS } from './protocol.ts';

const DAY_MS = 86_400_000;
const FILE_ID = /^[\w-]{1,64}$/;

/** The files that the history shows, in both directions. They are named by id, never by what a sender called them. */
export class Files {
  private prunedAt = 0;

  constructor(private readonly folder: string) {}

  copy(id: string, source: string): Promise<void> {
    return this.keep(id, (path) => copyFile(source, path, constants.COPYFILE_FICLONE));
  }

  /** A file appears under its id only once `write` has finished it. */
  async keep(id: string, write: (path: string) => Promise<void>): Promise<void> {
    const path = this.pathOf(id);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await this.prune();
    const unfinished = join(this.folder, `${randomUUID()}.part`);
    try {
      await write(unfinished);
      await rename(unfinished, path);
    } finally {
      await rm(unfinished, { force: true });
    }
  }

  async sizeOf(id: string): Promise<number> {
    return (await stat(this.pathOf(id)).catch(explainMissing)).size;
  }

  open(id: string): Promise<FileHandle> {
    return open(this.pathOf(id)).catch(explainMissing);
  }

  private pathOf(id: string): string {
    if (!FILE_ID.test(id)) throw new FarhandError('invalid_input', 'That is not a file id.');
    return join(this.folder, id);
  }

  private async prune(): Promise<void> {
    const now = Date.now();
    if (now - this.prunedAt < DAY_MS) return;
    this.prunedAt = now;
    for (const name of await readdir(this.folder)) {
      const path = join(this.folder, name);
      // An unfinished file may have been renamed since the listing.
      const writtenAt = (await stat(path).catch(() => undefined))?.mtimeMs ?? now;
      if (now - writtenAt > KEEP_FILES_DAYS * DAY_MS) await rm(path, { force: true });
    }
  }
}

function explainMissing(error: unknown): never {
  if (systemCodeOf(error) !== 'ENOENT') throw error;
  throw new FarhandError('not_found', `That file is not here. The local chat keeps files for ${KEEP_FILES_DAYS} days.`);
}
