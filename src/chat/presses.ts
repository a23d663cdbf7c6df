import { FarhandError } from '../core/errors.ts';
import type { InboundPress } from '../core/inbound.ts';
import { escapeMarkdown } from '../core/markdown-text.ts';
import { within } from '../core/timing.ts';
import type { Bot } from '../tools/bot.ts';
import { findCommand, parseCommand, runCommand, stopUnrecorded } from './commands.ts';
import { acceptOnce, owe } from './inbox.ts';
import { chatTexts } from './texts.ts';

/** Platforms want a press answered quickly. A slower command goes on, and replies in the chat. */
const FLASH_WAIT_MS = 700;

/** The messages whose act-once button is being acted on. */
const acting = new Set<string>();

const formLines = (form: Record<string, string> = {}) =>
  Object.entries(form).map(([name, value]) => `${name}: ${value}`);

/** A press acts with the presser's own rights, and once. Resolves with a text to flash at the presser. */
export async function receivePress(bot: Bot, channel: string, press: InboundPress): Promise<string | undefined> {
  bot.settings.refresh();
  const t = chatTexts[bot.locale];
  const { outbox, access, db } = bot;
  const stored = outbox.buttons.find(press.data);
  const conversation = stored && bot.conversations.byId(stored.conversation);
  if (!stored || conversation?.channel !== channel) return t.staleButton;

  const { button, message } = stored;
  const person = { channel, id: press.sender.id, name: press.sender.name };
  const typed = 'command' in button ? parseCommand(button.command) : undefined;
  const needed = (typed && findCommand(bot, typed.name)?.role) ?? 'user';
  const known = press.sender.unverified ? undefined : access.roleOf(person);
  const { place } = conversation;
  const welcome = place.private || (access.groupsOn && access.group(channel, place.chat).allowed) || known === 'owner';
  if (!welcome || press.sender.unverified || (!known && needed !== 'anyone')) return t.notAllowed;
  if (needed === 'owner' && known !== 'owner') return t.ownersOnly;

  const by = { role: known ?? 'user', person };
  const key = `press:${channel}:${press.id}`;
  const retire = () => {
    if (button.keep) return;
    outbox.buttons.remove(press.data);
    if (message) outbox.conclude(message, `→ ${escapeMarkdown(button.label.replace(/^› /, ''))}`);
  };
  const claim = `${bot.name} ${message ?? press.data}`;
  if (!button.keep && acting.has(claim)) return t.staleButton;
  try {
    const accepted = db.transaction(() => {
      if (!acceptOnce(bot, key)) return false;
      if ('command' in button) owe(bot, key, conversation, button.command);
      else {
        retire();
        const text = [button.say, ...formLines(press.form)].join('\n');
        bot.turns.submit(conversation, { origin: { kind: button.key ? 'key' : 'button' }, by, text, show: 'live' });
      }
      return true;
    });
    if (!accepted || !typed) return undefined;
  } catch (error) {
    if (error instanceof FarhandError) return error.message;
    if (typed?.name === 'stop') stopUnrecorded(bot, conversation, by);
    throw error;
  }
  if (!button.keep) acting.add(claim);
  // A press that fails, as one by the wrong person does, leaves the buttons for the right one.
  const running = runCommand(bot, { ...typed, key, conversation, by, pressed: message, succeeded: retire });
  return within(
    FLASH_WAIT_MS,
    running.finally(() => button.keep || acting.delete(claim)),
  );
}
