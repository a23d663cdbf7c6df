/** What a campaign writes down for the checker. None of it comes from the hub, except `events`. */
import type { Shown } from '../support/platform.ts';

/** One message from a person, or a job or a question for a peer that the model made of one. */
export interface Errand {
  /** A word that nothing else holds, such as `m12q`. A command's text has none. */
  token: string;
  kind: string;
  text: string;
  /** How many numbered pieces its answer has. */
  pieces: number;
  /** The platform's id for the message. */
  id?: string;
  saidAt?: number;
  acknowledgedAt?: number;
  redelivered?: boolean;
  /** Each time that the model got it as new input. */
  askedAt: number[];
  /** The model was told that its file was delivered or queued, or that its job was scheduled. */
  promised?: boolean;
  /** The model was told `delivered` while the platform showed no such file. */
  falseReceipt?: boolean;
  child?: Errand;
}

/** A few messages in one chat, and what the bot showed there before the person went on. */
export interface Episode {
  errands: Errand[];
  shown: Map<string, Shown>;
}

export interface Violation {
  promise: number;
  kind: string;
  detail: string;
}

export interface CampaignRecord {
  chats: { name: string; episodes: Episode[] }[];
  /** Waits that ran out: for a reply, or for a process to end. */
  overdue: Violation[];
  /** Telegram's sends that were told to wait, and how soon each came again. */
  retries: { text: string; askedMs: number; waitedMs: number }[];
  /** The hub's event log, which is itself under test. */
  events: { type: string; turn: number; data: string }[];
}
