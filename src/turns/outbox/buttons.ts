import { randomBytes } from 'node:crypto';
import type { OutboundButton } from '../../core/outbound.ts';
import { redact } from '../../core/secrets.ts';
import type { Database } from '../../state/database.ts';
import type { Button } from './message.ts';

export interface StoredButton {
  conversation: number;
  /** The outbox message that it is under, if any. */
  message?: number;
  button: Button;
}

/** What each button does stays here. A platform only carries an id that cannot be guessed. */
export class Buttons {
  constructor(private readonly db: Database) {}

  issue(conversation: number, button: Button, message?: number): OutboundButton {
    const data = randomBytes(12).toString('base64url');
    const sql = 'INSERT INTO buttons VALUES (?, ?, ?, ?, ?)';
    this.db.quickTransaction(() => this.db.run(sql, data, conversation, message, JSON.stringify(button), Date.now()));
    const typed = 'command' in button ? button.command : button.say;
    return { label: redact(button.label), style: button.style, data, typed: redact(typed) };
  }

  /** A message that is redrawn keeps the ids of the buttons that do the same, so a press on the way still counts. */
  redraw(conversation: number, message: number, rows: Button[][] = []): OutboundButton[][] {
    const doing = (button: Button) => ('command' in button ? `command ${button.command}` : `say ${button.say}`);
    const old = this.db.all<{ id: string; button: string }>(
      'DELETE FROM buttons WHERE message = ? RETURNING id, button',
      message,
    );
    const ids = new Map(old.map(({ id, button }) => [doing(JSON.parse(button)), id]));
    return rows.map((row) =>
      row.map((button) => {
        const issued = this.issue(conversation, button, message);
        const data = ids.get(doing(button)) ?? issued.data;
        if (ids.delete(doing(button))) this.db.run('UPDATE buttons SET id = ? WHERE id = ?', data, issued.data);
        return { ...issued, data };
      }),
    );
  }

  find(data: string): StoredButton | undefined {
    const sql = 'SELECT conversation, message, button FROM buttons WHERE id = ?';
    const row = this.db.get<{ conversation: number; message: number | null; button: string }>(sql, data);
    return row && { conversation: row.conversation, message: row.message ?? undefined, button: JSON.parse(row.button) };
  }

  remove(data: string): void {
    this.db.run('DELETE FROM buttons WHERE id = ?', data);
  }
}
