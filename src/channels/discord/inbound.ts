import { type APIAttachment, type APIMessage, type APIUser, MessageType } from '@discordjs/core';
import type { Attachment, InboundMessage, MediaKind, Sender } from '../../core/inbound.ts';
import type { Whereabouts } from './directory.ts';

const MARKUP = /<(@!?|@&|#|a?(:\w{1,32}:))(\d{1,20})>/g;

export interface Self {
  id: string;
  /** The role that each server made for the bot. It has the bot's name, so people mention it by mistake. */
  roles: Set<string>;
}

type Message = APIMessage & { member?: { nick?: string | null } };
type Content = Pick<APIMessage, 'content' | 'mentions' | 'embeds'>;

export function senderOf(user: APIUser, nick?: string | null): Sender {
  const sender = { id: user.id, name: nick ?? user.global_name ?? user.username };
  return user.bot || user.system ? { ...sender, unverified: true } : sender;
}

export const sentAtOf = (snowflake: string): number => Number(BigInt(snowflake) >> 22n) + Date.UTC(2015, 0);

/** An id that sorts below everything made after this time. */
export const snowflakeAt = (time: number): string => String(BigInt(time - Date.UTC(2015, 0)) << 22n);

/** A message's own files and those of what it forwards. */
export const filesOf = (message: APIMessage): APIAttachment[] => [
  ...message.attachments,
  ...(message.message_snapshots ?? []).flatMap((snapshot) => snapshot.message.attachments ?? []),
];

function attachmentsOf(message: APIMessage): Attachment[] {
  return filesOf(message).map(({ id, filename, title, content_type: mime, size }) => ({
    kind: (/^(image(?!\/svg)|audio|video)/.exec(mime ?? '')?.[0] ?? 'file') as MediaKind,
    // Discord strips spaces and CJK from `filename`, and keeps the original stem as `title`.
    name: title ? title + (/\.\w+$/.exec(filename)?.[0] ?? '') : filename,
    mime,
    size,
    // Links expire, so the download asks for a fresh one.
    ref: `${message.channel_id}/${message.id}/${id}`,
  }));
}

/** Undefined for what nobody said to the bot: its own messages, pins, joins and other notices. */
export function inboundMessage(
  message: Message,
  where: Whereabouts,
  self: Self,
  channelName: (id: string) => string | undefined,
): InboundMessage | undefined {
  const spoken = message.type === MessageType.Default || message.type === MessageType.Reply;
  if (!spoken || message.author.id === self.id) return undefined;

  const readable = ({ content = '', mentions = [] }: Content) =>
    content
      .replace(MARKUP, (markup, sign: string, emoji: string | undefined, id: string) => {
        if (emoji) return emoji;
        if (sign === '#') return `#${channelName(id) ?? id}`;
        if (id === self.id || self.roles.has(id)) return '';
        const person = mentions.find((user) => user.id === id);
        return person ? `@${senderOf(person).name}` : markup;
      })
      .trim();
  const withEmbeds = (content: Content) =>
    lines([readable(content), ...(content.embeds ?? []).flatMap(({ title, description }) => [title, description])]);

  const quoted = message.referenced_message ?? undefined;
  const sender = senderOf(message.author, message.member?.nick);
  const others = message.mentions.filter(({ id }) => id !== self.id);
  const context = lines([
    ...(message.message_snapshots ?? []).map((snapshot) => withEmbeds(snapshot.message)),
    ...(message.sticker_items ?? []).map(({ name }) => `Sticker: ${name}`),
    message.poll && `Poll: ${message.poll.question.text}`,
  ]);
  const addressed =
    where.place.private ||
    others.length < message.mentions.length ||
    message.mention_roles.some((role) => self.roles.has(role)) ||
    quoted?.author.id === self.id;
  const text = readable(message);
  const attachments = attachmentsOf(message);
  if (!addressed && !text && !context && attachments.length === 0) return undefined;

  return {
    kind: 'message',
    id: message.id,
    ...where,
    sender: message.webhook_id ? { ...sender, unverified: true } : sender,
    sentAt: sentAtOf(message.id),
    text,
    mentions: others.map((user) => senderOf(user)),
    addressed,
    attachments,
    quote: quoted && {
      id: quoted.id,
      text: withEmbeds(quoted),
      senderName: senderOf(quoted.author).name,
      fromBot: quoted.author.id === self.id,
      attachments: attachmentsOf(quoted),
    },
    context: context || undefined,
  };
}

const lines = (parts: (string | undefined)[]): string => parts.filter(Boolean).join('\n');
