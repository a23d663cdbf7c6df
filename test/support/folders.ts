import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');

export const makeTempFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'farhand-test-')));

export const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
