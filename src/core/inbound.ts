/** The one shape in which every channel reports what people do. All of it is plain JSON. */

/** Where on a platform something is said. Each distinct place is one conversation. */
export interface Place {
  /** A group's id or, in a private chat, the person's id: the hub can then write to an owner first. */
  chat: string;
  /** A topic or thread that is a conversation of its own. A quoted reply is not one. */
  thread?: string;
  private: boolean;
}

export interface Sender {
  id: string;
  name: string;
  /** Another bot, an anonymous admin or a channel persona: never authorised, whatever its id. */
  unverified?: boolean;
}

export type MediaKind = 'file' | 'image' | 'audio' | 'video';

export interface Attachment {
  kind: MediaKind;
  /** As the sender named it; the hub makes it safe. */
  name: string;
  mime?: string;
  size?: number;
  /** Whatever `Channel.download` needs to fetch it, also after a restart. Never a secret. */
  ref: string;
}

export interface Quote {
  id: string;
  text: string;
  senderName?: string;
  fromBot?: boolean;
  attachments?: Attachment[];
}

export interface InboundMessage {
  kind: 'message';
  /** The platform's message id, unique within the chat. A second message with this id is dropped. */
  id: string;
  place: Place;
  /** The group's or topic's name and description, where the platform gives them. */
  placeTitle?: string;
  placeTopic?: string;
  sender: Sender;
  sentAt: number;
  /**
   * What the sender typed, or the caption. The bot's own mention is removed, `/stop@bot` reads
   * `/stop`, and other mentions are names.
   */
  text: string;
  /** People other than the bot who were mentioned. */
  mentions?: Sender[];
  /** In a group: it mentions the bot, replies to it, or is a command that names it. Always true in private. */
  addressed: boolean;
  /** Said outside any group, as in a document's comment or a meeting: the sender's role alone decides. */
  ungrouped?: boolean;
  attachments: Attachment[];
  quote?: Quote;
  /** Text that the sender passed on but did not write: a forward, or a document's passage. */
  context?: string;
  /** More pieces may follow (an album, a paste that the client split): wait this long for the next one. */
  holdMs?: number;
  /** `Channel.expand` has more to fetch, such as a quote's text, that would delay the acknowledgement. */
  partial?: boolean;
}

export interface InboundPress {
  /** Unique per press; a redelivered press has the same one. */
  id: string;
  sender: Sender;
  /** The pressed button's `data`, which also tells the hub the conversation. */
  data: string;
  /** The fields of a submitted form, for channels that have forms. */
  form?: Record<string, string>;
}

export type Inbound =
  | InboundMessage
  | { kind: 'reaction'; id: string; place: Place; sender: Sender; messageId: string; emoji: string }
  /** The sender took a message back. If it is still queued, it is cancelled. */
  | { kind: 'recall'; chat: string; messageId: string }
  /** A group got a new id; its conversations and rights move along. */
  | { kind: 'moved'; from: string; to: string };
