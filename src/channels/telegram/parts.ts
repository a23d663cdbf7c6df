import { FarhandError } from '../../core/errors.ts';
import type { Outbound, OutboundButton, OutboundFile } from '../../core/outbound.ts';
import type { Failure } from './failures.ts';
import { format, USERNAME } from './format.ts';
import { join, plain, type RichText, split } from './rich-text.ts';
import type { Texts } from './texts.ts';

/** Room for a resend note and the blank line after it. */
const NOTE_ROOM = 82;
export const TEXT_LIMIT = 4096 - NOTE_ROOM;
const CAPTION_LIMIT = 1024 - NOTE_ROOM;
const MB = 1024 * 1024;

type Upload = 'document' | 'photo' | 'audio' | 'voice' | 'video';

/** One call to Telegram. With a file, the text is its caption. */
export interface Part extends RichText {
  file?: { as: Upload; path: string; name: string };
  buttons?: OutboundButton[][];
  replyTo?: string;
  /** The topic is gone or closed: this goes to the chat itself. */
  outsideTopic?: boolean;
}

export function renderParts(message: Outbound, texts: Texts, nameOf: (id: string) => string | undefined): Part[] {
  const pings = (message.mentions ?? []).map((id): RichText => {
    const text = nameOf(id) ?? '🔔';
    return { text, entities: [{ type: 'text_link', offset: 0, length: text.length, url: `tg://user?id=${id}` }] };
  });
  const body = format(message.markdown);
  const parts: Part[] = split(pings.length ? join([join(pings, ', '), body], '\n') : body, TEXT_LIMIT);

  if (message.file) {
    const { path, name } = message.file;
    const file = { as: uploadKind(message.file, texts), path, name };
    const [caption] = parts;
    if (parts.length === 1 && caption && caption.text.length <= CAPTION_LIMIT) caption.file = file;
    else parts.unshift({ ...plain(''), file });
  }
  // Telegram has no empty message.
  const [first = plain('…'), ...rest] = parts;
  const all = [message.replyTo ? { ...first, replyTo: message.replyTo } : first, ...rest];
  return withButtons(all, message.buttons);
}

function withButtons(parts: Part[], rows: OutboundButton[][] | undefined): Part[] {
  const buttons = rows?.filter((row) => row.length > 0);
  const last = parts.at(-1);
  if (last && buttons?.length) last.buttons = buttons;
  return parts;
}

/** What Telegram cannot show or play as media goes as a document. */
function uploadKind({ kind, name, size }: OutboundFile, texts: Texts): Upload {
  if (size > 50 * MB) throw new FarhandError('over_limit', texts.tooBigToSend(name));
  if (size === 0) throw new FarhandError('invalid_input', texts.emptyFile(name));
  if (kind === 'image' && size <= 10 * MB && !/\.(gif|svg|tiff?|heic|avif)$/i.test(name)) return 'photo';
  if (kind === 'audio' && /\.(ogg|oga|opus)$/i.test(name)) return 'voice';
  if (kind === 'audio' && /\.(mp3|m4a)$/i.test(name)) return 'audio';
  if (kind === 'video' && /\.(mp4|m4v|mov)$/i.test(name)) return 'video';
  return 'document';
}

/** What to send in place of a part that Telegram refused. Each step gives something up, so the steps end. */
export function plainer(part: Part, { code, reason }: Failure, texts: Texts): Part[] | undefined {
  if (/thread not found|TOPIC_(CLOSED|DELETED)/i.test(reason)) {
    return part.outsideTopic ? undefined : [{ ...part, outsideTopic: true }];
  }
  if (code === 403 || /chat not found|rights to send text/i.test(reason)) return undefined;

  const { buttons, ...bare } = part;
  if (buttons && /button|markup/i.test(reason)) {
    const choices = buttons.flat().map(({ label, typed }) => `${label}: ${typed}`);
    return refit(bare, join([part, unstyled(plain([texts.typeInstead, ...choices].join('\n')))], '\n\n'));
  }
  if (part.file && part.file.as !== 'document' && !/entit/i.test(reason)) {
    return [{ ...part, file: { ...part.file, as: 'document' } }];
  }
  return part.entities.length > 0 ? refit(part, unstyled(part)) : undefined;
}

function refit({ buttons, ...part }: Part, rich: RichText): Part[] {
  const [first, ...rest] = split(rich, part.file ? CAPTION_LIMIT : TEXT_LIMIT);
  const later = rest.map((piece) => (part.outsideTopic ? { ...piece, outsideTopic: true } : piece));
  return withButtons([{ ...part, ...first }, ...later], buttons);
}

/** Without styles, links are spelt out, and an invisible joiner keeps `@name` from notifying. */
export function unstyled({ text, entities }: RichText): RichText {
  let spelt = '';
  let done = 0;
  for (const entity of entities) {
    if (entity.type !== 'text_link' || entity.url.startsWith('tg:')) continue;
    const end = entity.offset + entity.length;
    spelt += `${text.slice(done, end)} (${entity.url})`;
    done = end;
  }
  return plain((spelt + text.slice(done)).replace(USERNAME, (name) => `@\u2060${name.slice(1)}`));
}
