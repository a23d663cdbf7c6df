import type { Readable } from 'node:stream';
import type { Message, PhotoSize } from 'grammy/types';
import { FarhandError } from '../../core/errors.ts';
import type { Attachment, MediaKind } from '../../core/inbound.ts';
import type { Client } from './client.ts';
import { failureOf, isRefusal } from './failures.ts';
import type { Texts } from './texts.ts';

interface Media {
  file_id: string;
  file_name?: string;
  mime_type?: string;
  file_size?: number;
}

type Content = Pick<
  Message,
  'photo' | 'voice' | 'audio' | 'video' | 'video_note' | 'animation' | 'sticker' | 'document'
>;

const largest = (sizes: PhotoSize[]) => sizes.reduce((a, b) => (b.width * b.height >= a.width * a.height ? b : a));

function kindOfDocument(mime = ''): MediaKind {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mime)) return 'image';
  if (mime.startsWith('audio/')) return 'audio';
  return mime.startsWith('video/') ? 'video' : 'file';
}

/** A message holds at most one file. */
export function attachmentsOf(content: Content): Attachment[] {
  const one = (kind: MediaKind, media: Media, name: string, mime?: string): Attachment[] => [
    { kind, name: media.file_name ?? name, mime: media.mime_type ?? mime, size: media.file_size, ref: media.file_id },
  ];
  const { photo, voice, audio, video, video_note, animation, sticker, document } = content;
  if (photo?.length) return one('image', largest(photo), 'photo.jpg', 'image/jpeg');
  if (voice) return one('audio', voice, 'voice.ogg', 'audio/ogg');
  if (audio) return one('audio', audio, 'audio.mp3');
  if (video) return one('video', video, 'video.mp4', 'video/mp4');
  if (video_note) return one('video', video_note, 'video-note.mp4', 'video/mp4');
  // An animation has no sound to transcribe.
  if (animation) return one('file', animation, 'animation.mp4');
  if (document) return one(kindOfDocument(document.mime_type), document, 'document');
  // No engine reads a moving sticker, so its still picture stands in.
  const still = sticker?.is_animated || sticker?.is_video ? sticker.thumbnail : sticker;
  return still ? one('image', still, 'sticker.webp', 'image/webp') : [];
}

export async function download(
  client: Client,
  { ref, name }: Attachment,
  signal: AbortSignal,
  texts: Texts,
): Promise<Readable> {
  try {
    const { file_path = '' } = await client.api.getFile(ref, signal as never);
    const response = await client.file(file_path, signal);
    if (response.statusCode === 200) return response;
    response.resume();
    throw new Error(`status ${response.statusCode}`);
  } catch (error) {
    signal.throwIfAborted();
    const failure = failureOf(error);
    if (/too big/.test(failure.reason)) throw new FarhandError('over_limit', texts.tooBigToFetch(name));
    throw new FarhandError(isRefusal(failure) ? 'not_found' : 'unavailable', texts.cannotFetch(name, failure.reason));
  }
}
