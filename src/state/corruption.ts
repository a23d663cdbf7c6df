import { existsSync, renameSync } from 'node:fs';
import { systemCodeOf } from '../core/errors.ts';

export const isCorruption = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(systemCodeOf(error) ?? '');

/** The present moment, fit for a file's name. */
export const fileStamp = (): string => new Date().toISOString().replace(/[:.]/g, '-');

/** Renames a database and its journal, and gives the new name. Nothing may have it open. */
export function setAside(file: string): string {
  const kept = `${file}.corrupt-${fileStamp()}`;
  // The journal first: left behind, it would be replayed into the next database.
  for (const ending of ['-wal', '-shm', '']) if (existsSync(file + ending)) renameSync(file + ending, kept + ending);
  return kept;
}
