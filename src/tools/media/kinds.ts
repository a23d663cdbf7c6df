import type { SavedFile } from '../../turns/hooks.ts';

/** Some recorders write no mark by which the bytes could be known. */
const RECORDING_NAME = /\.(aac|amr|avi|caf|flac|m4a|mkv|mov|mp3|mp4|oga|ogg|opus|wav|webm|wma)$/i;

export const isRecording = ({ kind, mime, path }: SavedFile): boolean =>
  kind === 'audio' || kind === 'video' || (!mime?.startsWith('image/') && RECORDING_NAME.test(path));

/** Many documents and packages are zips inside, so the name has a say as well. */
export function formatOf({ mime, path }: SavedFile): 'zip' | 'tar' | 'tgz' | undefined {
  if (!/\.(zip|tar|tgz|tar\.gz)$/i.test(path)) return undefined;
  if (mime === 'application/gzip') return 'tgz';
  if (mime === 'application/x-tar') return 'tar';
  return mime === 'application/zip' || /\.zip$/i.test(path) ? 'zip' : 'tar';
}
