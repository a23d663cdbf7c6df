export const SAMPLE_RATE = 16_000;
const BYTES_PER_SECOND = SAMPLE_RATE * 2;
const FRAME_BYTES = BYTES_PER_SECOND / 50;
/** A gap between words is shorter than this many frames; one between sentences is not. */
const PAUSE_FRAMES = 15;
/** About -60 dB. Recognisers invent words for silence, so nothing this quiet is sent to one. */
const SILENT_LEVEL = 32;

export interface Chunk {
  /** In seconds. */
  from: number;
  to: number;
  /** Valid only until the next chunk is asked for. */
  samples: Buffer;
}

/** The mean square of each 20 ms. */
function* energiesOf(samples: Buffer): Generator<number> {
  for (let start = 0; start + FRAME_BYTES <= samples.length; start += FRAME_BYTES) {
    const frame = new Int16Array(samples.buffer, samples.byteOffset + start, FRAME_BYTES / 2);
    yield frame.reduce((sum, sample) => sum + sample * sample, 0) / frame.length;
  }
}

export function isSilent(samples: Buffer): boolean {
  for (const energy of energiesOf(samples)) if (energy >= SILENT_LEVEL ** 2) return false;
  return true;
}

/** The middle of the quietest pause in the second half; of equally quiet ones, the last. */
function cutOf(samples: Buffer): number {
  const half = Math.floor(samples.length / 2 / FRAME_BYTES);
  const energies = [...energiesOf(samples.subarray(half * FRAME_BYTES))];
  let best = { energy: Number.POSITIVE_INFINITY, frame: 0 };
  for (let frame = 0; frame + PAUSE_FRAMES <= energies.length; frame++) {
    const energy = energies.slice(frame, frame + PAUSE_FRAMES).reduce((a, b) => a + b);
    if (energy <= best.energy) best = { energy, frame };
  }
  return (half + best.frame + (PAUSE_FRAMES >> 1)) * FRAME_BYTES;
}

/** Cuts a stream of samples at pauses into chunks of at most `seconds`, holding one at a time. */
export async function* cutAtPauses(source: AsyncIterable<Buffer>, seconds: number): AsyncGenerator<Chunk> {
  const held = Buffer.allocUnsafe(seconds * BYTES_PER_SECOND);
  let [filled, passed] = [0, 0];
  const first = (length: number): Chunk => ({
    from: passed / BYTES_PER_SECOND,
    to: (passed + length) / BYTES_PER_SECOND,
    samples: held.subarray(0, length),
  });
  for await (const piece of source) {
    for (let read = 0; read < piece.length; ) {
      if (filled === held.length) {
        const cut = cutOf(held);
        yield first(cut);
        filled = held.copy(held, 0, cut);
        passed += cut;
      }
      const copied = piece.copy(held, filled, read);
      read += copied;
      filled += copied;
    }
  }
  if (filled) yield first(filled);
}

/** The plain 44-byte header, which even the simplest recognisers read. */
export function wavHeader(bytes: number): Buffer {
  const header = Buffer.from('RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data....', 'latin1');
  header.writeUInt32LE(36 + bytes, 4);
  header.writeUInt32LE(SAMPLE_RATE, 24);
  header.writeUInt32LE(BYTES_PER_SECOND, 28);
  header.writeUInt32LE(bytes, 40);
  return header;
}
