import type { MediaKind } from '../../core/inbound.ts';

/** The only types that are ever served as themselves. None of them can run a script, as SVG and HTML can. */
const PASSIVE_TYPES = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['avif', 'image/avif'],
  ['mp3', 'audio/mpeg'],
  ['m4a', 'audio/mp4'],
  ['aac', 'audio/aac'],
  ['wav', 'audio/wav'],
  ['flac', 'audio/flac'],
  ['ogg', 'audio/ogg'],
  ['oga', 'audio/ogg'],
  ['opus', 'audio/ogg'],
  ['mp4', 'video/mp4'],
  ['mov', 'video/quicktime'],
  ['webm', 'video/webm'],
]);

export const passiveTypeOf = (name: string): string | undefined =>
  PASSIVE_TYPES.get(/\.(\w{1,4})$/.exec(name)?.[1]?.toLowerCase() ?? '');

export const kindOf = (name: string): MediaKind => (passiveTypeOf(name)?.split('/')[0] ?? 'file') as MediaKind;
