/** What the companion's log costs for each message, counted in the hub's write-ahead log and at the model. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../test/support/changes.ts';
import { chatOn } from '../test/support/chat.ts';
import { newGroup, startCompanionModel } from '../test/support/companion.ts';
import { startHub } from '../test/support/hub.ts';
import { startTelegram } from '../test/support/telegram.ts';
import type { Row } from './measuring.ts';

const MESSAGES = 20;

/** A frame that ends a transaction holds the database's size, and any other holds 0. */
function commitsIn(wal: Buffer): number {
  let commits = 0;
  for (let frame = 32; frame < wal.length; frame += 24 + wal.readUInt32BE(8))
    if (wal.readUInt32BE(frame + 4)) commits++;
  return commits;
}

export async function measure(): Promise<Row[]> {
  const [telegram, model] = await Promise.all([startTelegram(), startCompanionModel()]);
  const config = { memory: { models: model.models() }, companion: { wakeMessages: 1000, warmUp: false } };
  const hub = await startHub({ platforms: [telegram], config, env: model.env });
  try {
    const [ignored, watched] = [newGroup(hub, telegram), newGroup(hub, telegram)];
    await chatOn(telegram, { place: watched.place }).ask('/companion on', 'keep this group company');
    const commitsFor = async (group: typeof watched) => {
      await until(() => !hub.sql("SELECT 1 FROM outbox WHERE state = 'pending'").length);
      hub.sql('PRAGMA wal_checkpoint(TRUNCATE)');
      for (let n = 0; n < MESSAGES; n++) {
        const id = group.say(`message ${n}`, telegram.stranger);
        await until(() => telegram.acknowledged(id));
      }
      return commitsIn(readFileSync(join(hub.botFolder(), 'state.db-wal')));
    };
    // What the channel commits for any update, such as its cursor, is not the log's.
    const channel = await commitsFor(ignored);
    const commits = (await commitsFor(watched)) - channel;
    const logged = { against: 'messages logged', base: watched.rows('log').length };
    return [
      { name: 'commits for logging group messages', value: commits, unit: '', ...logged, target: 1 },
      { name: 'model calls for logging group messages', value: model.requests.length, unit: '', ...logged, target: 0 },
    ];
  } finally {
    await hub.close();
    model.close();
  }
}
