import type { MediaKind } from './inbound.ts';

/** The one shape in which the hub hands a message to any channel. All of it is plain JSON. */

export interface OutboundButton {
  label: string;
  /** At most 32 ASCII characters; it comes back in `InboundPress.data`. */
  data: string;
  style?: 'primary' | 'danger';
  /** What to type instead, for when the platform refuses the buttons. */
  typed: string;
}

export interface OutboundFile {
  kind: MediaKind;
  /** A private copy, which exists until the send has ended. Stream it; never read it whole. */
  path: string;
  name: string;
  size: number;
}

export interface Outbound {
  /**
   * GitHub-flavoured Markdown; a file's caption when there is a file. It may come from a model:
   * HTML in it is text, images in it are not fetched, and it pings nobody.
   */
  markdown: string;
  file?: OutboundFile;
  /** Rows of buttons, shown under the last part. */
  buttons?: OutboundButton[][];
  /** The id of a message to quote. If that is gone, send without it. */
  replyTo?: string;
  /** Ids of people to notify on purpose. */
  mentions?: string[];
  /** What the turn did, for channels that can fold it away under the answer. */
  activity?: Activity[];
  /** A payload in the channel's own format. A channel that does not know it shows `markdown`. */
  native?: unknown;
}

export interface Activity {
  /** Plain text, such as a command or a file name. */
  title: string;
  status: 'running' | 'done' | 'failed';
  /** Done by a sub-agent. */
  nested?: boolean;
}

export interface PlanStep {
  title: string;
  status: 'pending' | 'running' | 'done';
}

/** What a running turn shows. The hub has already cut it to what `/ui` asks for. */
export interface LiveState {
  /** The end of the answer so far, at most a few thousand characters of unfinished Markdown. */
  markdown: string;
  thinking?: string;
  activity: Activity[];
  plan: PlanStep[];
}

/** Why a send did not succeed. Any other error from a channel counts as `unknown`. */
export class SendError extends Error {
  constructor(
    /**
     * `later`: it did not arrive and may work later. `unknown`: it may have arrived.
     * `refused`: it did not arrive and never will in this form.
     */
    readonly kind: 'later' | 'unknown' | 'refused',
    message: string,
    readonly details: {
      /** How long the platform asked to wait. */
      waitMs?: number;
      /** With `refused`: plainer parts to send in its place. */
      instead?: unknown[];
    } = {},
  ) {
    super(message);
  }
}
