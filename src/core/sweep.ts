import { pipeline, type Readable, Transform } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const SWEEP_EVERY_BYTES = 2 * 1024 * 1024;

let collect: ((options: { type: 'minor' }) => void) | undefined;

function collectYoungGarbage(): void {
  if (!collect) setFlagsFromString('--expose-gc');
  collect ??= runInNewContext('gc');
  collect?.({ type: 'minor' });
}

/**
 * The same bytes, with the spent chunks freed along the way. Left alone, V8 lets some 40 MB of them
 * pile up before it looks, which nearly doubles the hub's memory for as long as it runs.
 */
export function swept(source: AsyncIterable<Uint8Array>): Readable {
  let unswept = 0;
  const sweeper = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      unswept += chunk.length;
      if (unswept >= SWEEP_EVERY_BYTES) {
        unswept = 0;
        collectYoungGarbage();
      }
      done(null, chunk);
    },
  });
  // An error reaches the reader through the stream itself.
  return pipeline(source, sweeper, () => {});
}
