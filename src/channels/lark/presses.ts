import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { within } from '../../core/timing.ts';
import type { Context } from './context.ts';

const LONGEST_PRESS_MS = 1500;

export const pressEvent = z.object({
  operator: z.object({ open_id: z.string() }),
  action: z.object({
    value: z
      .object({ data: z.string().max(32) })
      .optional()
      .catch(undefined),
    form_value: z.record(z.string(), z.unknown()).nullish(),
  }),
  context: z.object({ open_message_id: z.string() }),
});

const toast = (type: 'info' | 'error', content: string) => ({ toast: { type, content } });

export class Presses {
  readonly #unanswered = new Map<string, Promise<unknown>>();

  constructor(private readonly context: Context) {}

  /** Resolves with the callback's answer. Lark never repeats a press, so a failure is told to the presser. */
  async handle(id: string, { operator, action, context: card }: z.output<typeof pressEvent>): Promise<object> {
    const { ports, directory, words } = this.context;
    if (!action.value) return toast('info', words().staleButton);
    const fields = Object.entries(action.form_value ?? {}).map(([name, value]) => [name, [value].flat().join(', ')]);
    const press = {
      id,
      sender: directory.person(operator.open_id),
      data: action.value.data,
      ...(fields.length > 0 && { form: Object.fromEntries(fields) }),
    };
    // Deferred, so that an edit which the press causes at once already finds it noted.
    const answer = Promise.resolve(press)
      .then((pressed) => ports.press(pressed))
      .then(
        (flash) => (flash ? toast('info', flash) : {}),
        (error) => {
          ports.log.warn('Could not store a press', { reason: messageOf(error) });
          return toast('error', words().pressFailed);
        },
      );
    const sent = answer.then(() => nextTurn()).then(() => this.#unanswered.delete(card.open_message_id));
    this.#unanswered.set(card.open_message_id, sent);
    return answer;
  }

  /** A card that changes before its press is answered is refused, or springs back on the presser's screen. */
  async answered(messageId: string): Promise<void> {
    const pending = this.#unanswered.get(messageId);
    if (pending) await within(LONGEST_PRESS_MS, pending);
  }
}
