import type { MediaKind } from '../../core/inbound.ts';
import type { Activity, OutboundButton, PlanStep } from '../../core/outbound.ts';
import type { Locale } from '../../core/texts.ts';

/** What the hub and the page say to each other. Both sides import this file. */

/** The id of the one person, and so of the one chat. */
export const LOCAL = 'local';
export const MAX_TEXT_LENGTH = 500_000;
export const MAX_FILES = 20;
export const MAX_UPLOAD_GB = 2;
export const KEEP_FILES_DAYS = 30;

/** Rendered Markdown. The page builds elements from it, so no text is ever parsed as HTML. */
export type ViewNode = string | { tag: string; attributes?: Record<string, string>; children: ViewNode[] };

export interface KeptFile {
  id: string;
  kind: MediaKind;
  name: string;
  size: number;
}

export interface Entry {
  id: string;
  /** Its place in the history. */
  position: number;
  from: 'person' | 'bot';
  at: number;
  /** Markdown from the bot, plain text from the person. */
  text: string;
  files: KeptFile[];
  quote?: { id: string; text: string };
  buttons?: OutboundButton[][];
  activity?: Activity[];
  note?: string;
}

export interface EntryView extends Entry {
  body: ViewNode[];
}

export interface HistoryPage {
  entries: EntryView[];
  /** Ask for what comes before this position to get the next page. Absent at the beginning. */
  before?: number;
}

export interface TurnView {
  id: string;
  body: ViewNode[];
  thinking?: string;
  activity: Activity[];
  plan: PlanStep[];
  stopData: string;
}

export interface Command {
  name: string;
  summary: string;
}

export type PageEvent =
  /** Opens every connection, and replaces whatever the page showed. */
  | ({ type: 'hello'; locale: Locale; commands: Command[] } & HistoryPage)
  | { type: 'entry'; entry: EntryView; replaces?: string }
  | { type: 'edit'; entry: EntryView }
  | { type: 'turn'; turn: TurnView }
  | { type: 'ended'; id: string; replaced: boolean };

/** A message from the page. The page picks the ids, so that posting it again changes nothing. */
export interface Draft {
  id: string;
  text: string;
  files: { id: string; name: string }[];
  replyTo?: string;
}
