import { createWriteStream } from 'node:fs';
import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream as WebStream } from 'node:stream/web';
import { Objm } from '@nats-io/obj';
import { FarhandError } from '../../core/errors.ts';
import { MINUTE } from '../../core/timing.ts';
import type { Broker } from './broker.ts';
import { filesOf } from './protocol.ts';

export const TRANSFER_PATIENCE_MS = 20 * MINUTE;

/** Files on their way between the hub and one worker, in that worker's object store. */
export class Transfers {
  constructor(
    private readonly broker: Broker,
    private readonly worker: string,
  ) {}

  async put(name: string, source: AsyncIterable<Uint8Array>): Promise<void> {
    const store = await this.store();
    await store.put({ name }, Readable.toWeb(Readable.from(source)) as ReadableStream<Uint8Array>);
  }

  async putFolders(name: string, cwd: string, entries: string[]): Promise<void> {
    const { create } = await import('tar');
    await this.put(name, create({ cwd, portable: true, strict: true }, entries));
  }

  takeFile(name: string, path: string): Promise<void> {
    return this.take(name, createWriteStream(path, { flags: 'wx', mode: 0o600 }));
  }

  /** Nothing is written through a link, or outside the folder. */
  async takeFolders(name: string, cwd: string): Promise<void> {
    const { extract } = await import('tar');
    await this.take(name, extract({ cwd, strict: true, preserveOwner: false }) as unknown as Writable);
  }

  private async take(name: string, sink: Writable): Promise<void> {
    const store = await this.store();
    try {
      const object = await store.get(name);
      if (!object) throw new FarhandError('unavailable', 'The broker no longer has the file. Send it again.');
      // The same failure ends the stream.
      object.error.catch(() => {});
      await pipeline(Readable.fromWeb(object.data as WebStream), sink, {
        signal: AbortSignal.timeout(TRANSFER_PATIENCE_MS),
      });
    } finally {
      // What is left expires.
      store.delete(name).catch(() => {});
    }
  }

  private async store() {
    if (this.broker.problem) throw new FarhandError('unavailable', this.broker.problem);
    return new Objm((await this.broker.connection).client).open(filesOf(this.worker), false);
  }
}
