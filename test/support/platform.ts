import type { MediaKind, Place } from '../../src/core/inbound.ts';

/**
 * What every platform's stand-in offers, so that one test can run on each channel.
 * Each calls `changed()` whenever something happens; wait for it with `until`.
 */
export interface Platform {
  /** The channel's name, its section of `config.json` (with `owner` as the one owner), and its `.env`. */
  name: string;
  settings: Record<string, unknown>;
  env: Record<string, string>;
  /** Ids of three people. Only the first is listed in `settings`. */
  owner: string;
  user: string;
  stranger: string;
  /** An ordinary group, and two topics or threads of one group. Platforms without groups leave them out. */
  group?: Place;
  topics?: [Place, Place];

  /** Resolves once the channel is listening. */
  connected(): Promise<void>;
  /** A person writes; by default the owner, in their private chat. Returns the message's id. */
  say(text: string, options?: SayOptions): string;
  /** Delivers a message again, as if its acknowledgement had been lost. */
  redeliver(messageId: string): void;
  /** Whether the channel has told the platform that the message arrived. */
  acknowledged(messageId: string): boolean;
  /** Presses the button whose label starts with `label`. Resolves with the text flashed at the presser. */
  press(message: Shown, label: string, from?: string): Promise<string | undefined>;
  /** The bot's messages that a place shows now, oldest first; by default the owner's private chat. */
  shown(place?: Place): Shown[];
  /** Every text that the place has shown while a turn ran, drafts included. */
  previews(place?: Place): string[];
  /** Decides the fate of each send and edit. `cut`: it takes effect and the reply is lost. */
  fault?: () => 'rate-limit' | 'server-error' | 'drop' | 'cut' | undefined;
  close(): void | Promise<void>;
}

export interface SayOptions {
  from?: string;
  place?: Place;
  /** Mention the bot. */
  mention?: boolean;
  replyTo?: string;
  file?: { kind: MediaKind; name: string; bytes: Buffer };
}

export interface Shown {
  id: string;
  /** As a person reads it, after markup. */
  text: string;
  /** The stretches of `text` that are shown as code blocks. */
  code: string[];
  buttons: string[];
  replyTo?: string;
  /** People whom it notified. */
  pinged: string[];
  file?: { kind: MediaKind; name: string; bytes: Buffer };
}
