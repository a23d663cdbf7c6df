import type { Place } from '../../src/core/inbound.ts';
import { until } from './changes.ts';
import type { Platform, SayOptions, Shown } from './platform.ts';

const holds = (text, wanted) => (typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text));

/** One person in one place of a stand-in; by default the owner in their private chat. */
export function chatOn(platform: Platform, { from, place }: { from?: string; place?: Place } = {}) {
  const where = place ?? { chat: from ?? platform.owner, private: true };
  let earlier = new Set<string>();
  // A live view is not what the chat ends up showing; `platform.shown` has those too.
  const shown = () => platform.shown(where).filter(({ buttons }) => !/^(Stop|停止)$/.test(buttons.join()));
  const waitFor = (test, what): Promise<Shown> =>
    until(() => shown().find((message) => !earlier.has(message.id) && test(message))).catch(() => {
      throw new Error(
        `The chat never showed ${what}. It shows:\n${shown()
          .map(({ text }) => `- ${text.slice(0, 300)}`)
          .join('\n')}`,
      );
    });

  const chat = {
    shown,
    /** From here on, `sees` and its like look only at messages that are new. In a group it mentions the bot. */
    say(text: string, options: SayOptions = {}) {
      earlier = new Set(shown().map(({ id }) => id));
      return platform.say(text, { from, place: where, mention: !where.private, ...options });
    },
    sees: (wanted: string | RegExp) => waitFor(({ text }) => holds(text, wanted), wanted),
    seesFile: (name: string) => waitFor(({ file }) => file?.name === name, name),
    seesButton: (label: string) =>
      waitFor(({ buttons }) => buttons.some((button) => button.startsWith(label)), `a button ${label}`),
    /** Says something, and waits for the reply. */
    ask(text: string, reply: string | RegExp, options?: SayOptions) {
      chat.say(text, options);
      return chat.sees(reply);
    },
    /** Waits for a new message with this button, presses it, and gives that message. */
    async press(label: string) {
      const message = await chat.seesButton(label);
      await platform.press(message, label, from);
      return message;
    },
    /** How many of all the shown messages hold this. */
    count: (wanted: string | RegExp) => shown().filter(({ text }) => holds(text, wanted)).length,
  };
  return chat;
}
