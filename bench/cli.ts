/** Whole commands beside the start of a Node that does nothing. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { FARHAND, startHub } from '../test/support/hub.ts';
import { ms, type Row, sideBySide, timing } from './measuring.ts';

export async function measure(): Promise<Row[]> {
  const hub = await startHub();
  try {
    const node = (...args: string[]) => timing(() => promisify(execFile)(process.execPath, args, { env: hub.env }));
    const [bare, help, status, call] = await sideBySide(
      21,
      node('-e', ''),
      node(FARHAND, '--help'),
      node(FARHAND, 'status'),
      node(FARHAND, 'call', 'board_list'),
    );
    await hub.kill('SIGTERM');
    const [bareAgain, offline] = await sideBySide(21, node('-e', ''), node(FARHAND, 'call', 'board_list'));
    return [
      ms('`farhand --help`', help, 'bare Node', bare, 2),
      ms('`farhand status`', status, 'bare Node', bare, 3),
      ms('`farhand call`', call, 'bare Node', bare, 3),
      ms('`farhand call`, no hub', offline, 'bare Node', bareAgain),
    ];
  } finally {
    await hub.close();
  }
}
