import type { Outbound } from '../../core/outbound.ts';

/**
 * A press acts as if the presser had typed `command`, with the presser's own rights, or had said
 * `say`, which is only ever text. A model's buttons are all of the second kind.
 */
export type Button = {
  label: string;
  style?: 'primary' | 'danger';
  /** The message's buttons stay usable after this one. Otherwise a press acts once and retires them all. */
  keep?: boolean;
} & (
  | { command: string }
  | { say: string /** One of a shell's own keys. No other button reaches a shell. */; key?: boolean }
);

export interface Message extends Omit<Outbound, 'buttons'> {
  buttons?: Button[][];
}

export interface Receipt {
  /** `delivered` only when the platform said so. A `queued` message is stored and is still being tried. */
  status: 'delivered' | 'queued' | 'failed';
  reason?: string;
}

export function inRows(buttons: Button[], perRow: number): Button[][] {
  return Array.from({ length: Math.ceil(buttons.length / perRow) }, (_, row) =>
    buttons.slice(row * perRow, (row + 1) * perRow),
  );
}
