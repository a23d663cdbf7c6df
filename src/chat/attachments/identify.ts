import { open } from 'node:fs/promises';
import { extname } from 'node:path';
import { fileTypeFromFile } from 'file-type';
import { safeName } from '../../core/file-names.ts';
import type { Attachment, MediaKind } from '../../core/inbound.ts';

/** What a file is, going by its bytes. */
export interface Identity {
  kind: MediaKind;
  name: string;
  mime?: string;
  /** What the engine should know about it. */
  flaw?: string;
}

/** Phones put their own data after a picture's end. */
const TAIL_BYTES = 2 ** 20;

/** The pictures that models take: their names' endings, and how to tell that one is whole. */
const PICTURES: Record<string, { ending: RegExp; isWhole(head: Buffer, tail: Buffer, size: number): boolean }> = {
  'image/png': { ending: /\.png$/i, isWhole: (_head, tail) => tail.includes('\0\0\0\0IEND') },
  'image/jpeg': {
    ending: /\.jpe?g$/i,
    // The end mark must follow the last scan, since a thumbnail near the start has one too.
    isWhole: (_head, tail) => tail.lastIndexOf('ffd9', undefined, 'hex') > tail.lastIndexOf('ffda', undefined, 'hex'),
  },
  'image/gif': { ending: /\.gif$/i, isWhole: (_head, tail) => tail.subarray(-16).includes('\0;') },
  'image/webp': { ending: /\.webp$/i, isWhole: (head, _tail, size) => head.readUInt32LE(4) + 8 <= size },
};

const namesPicture = (name: string) => Object.values(PICTURES).some(({ ending }) => ending.test(name));

async function endsOf(path: string, size: number): Promise<[head: Buffer, tail: Buffer]> {
  const [head, tail] = [Buffer.alloc(8), Buffer.alloc(Math.min(size, TAIL_BYTES))];
  const file = await open(path);
  try {
    await Promise.all([file.read(head, 0, head.length, 0), file.read(tail, 0, tail.length, size - tail.length)]);
    return [head, tail];
  } finally {
    await file.close();
  }
}

/**
 * Senders and platforms mislabel files, and a model that is given a broken picture, or one under
 * the wrong type, refuses every later request of that session. Engines go by a name's ending as
 * well, so that is mended too.
 */
export async function identify(path: string, size: number, declared: Attachment): Promise<Identity> {
  const type = await fileTypeFromFile(path).catch(() => undefined);
  const name = safeName(declared.name);
  const stem = namesPicture(name) ? name.slice(0, name.lastIndexOf('.')) : name;
  const picture = type && PICTURES[type.mime];

  if (picture?.isWhole(...(await endsOf(path, size)), size))
    return { kind: 'image', mime: type?.mime, name: picture.ending.test(name) ? name : `${stem}.${type?.ext}` };
  if (picture || (!type && stem !== name)) {
    const flaw = picture ? 'is a picture that was cut off or damaged' : 'is named like a picture but is none';
    return { kind: 'file', name: `${name}.bin`, flaw };
  }
  if (!size) return { kind: 'file', name, flaw: 'is empty' };
  // Platforms go by the name, and take a TypeScript file for a film.
  if (!type) return { kind: declared.kind === 'audio' ? 'audio' : 'file', name };

  const family = (['image', 'audio', 'video'] as const).find((kind) => type.mime.startsWith(kind)) ?? 'file';
  return {
    // Voice notes often come in a film's container.
    kind: family === 'video' && declared.kind === 'audio' ? 'audio' : family,
    mime: type.mime,
    name: stem === name && extname(name) ? name : `${stem}.${type.ext}`,
  };
}
