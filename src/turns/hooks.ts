import type { EngineFailure } from '../core/engine-events.ts';
import type { Inbound, InboundMessage, MediaKind, Place } from '../core/inbound.ts';
import type { Role } from '../core/people.ts';
import type { Conversation } from '../state/conversations.ts';
import type { Button, Message } from './outbox/message.ts';
import type { TurnRecord, TurnResult } from './request.ts';
import type { Turn } from './turn.ts';

export interface SavedFile {
  kind: MediaKind;
  path: string;
  mime?: string;
  size: number;
}

/** One message of a turn, with what preparing it has produced. */
export interface Piece {
  message: InboundMessage;
  files: SavedFile[];
  /** Plain text for the engine about this message: a transcript, an archive's listing, a failed download. */
  notes: string[];
}

/** A turn's input on its way to the engine. */
export interface Draft {
  readonly cwd: string;
  pieces: Piece[];
  /** Show this and keep the prompt from the engine until the person sends `/continue`. */
  pause?: Message;
}

export interface SessionHistory {
  engine: string;
  /** The conversation's last turn that this session has seen; 0 for a new session. */
  lastTurn: number;
}

/** Hears everything said in the places that it watches, by strangers too. */
export interface Observer {
  watches(channel: string, place: Place): boolean;
  /** Runs once per event, in the transaction that accepts it. True takes a message away from the engine. */
  observe(event: Extract<Inbound, { place: Place }>, conversation: Conversation, role: Role | undefined): boolean;
}

/** Where capabilities take part in a turn's life. All of them run on the answer's path, so they return fast. */
export class Hooks {
  /** Before anything starts. Throwing a `FarhandError` refuses the turn with its message. */
  readonly admit: ((turn: Turn) => void)[] = [];
  /** In order, the first being the download of attachments. It may take long, and ends when `turn.signal` aborts. */
  readonly prepare: ((turn: Turn, draft: Draft) => void | Promise<void>)[] = [];
  /** Once the session is open: plain text that goes before the prompt, such as what the engine has missed. */
  readonly brief: ((turn: Turn, session: SessionHistory) => string | undefined)[] = [];
  /** Buttons for the notice of a failed turn. */
  readonly offer: ((turn: TurnRecord, failure: EngineFailure) => Button[])[] = [];
  /** Exactly once per turn, in the transaction that ends it; after a crash, at the next start. */
  readonly ended: ((turn: TurnRecord, result: TurnResult) => void)[] = [];
  readonly observers: Observer[] = [];
}
