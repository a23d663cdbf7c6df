import { FarhandError } from '../../../core/errors.ts';
import type { ToolContext } from '../../capability.ts';
import { digestDue } from '../digest/digest.ts';
import { append, latestLines } from '../log.ts';
import { missingFor } from '../models/endpoints.ts';
import { chatOf, ensureScope } from '../scopes.ts';
import { tuningOf } from '../tuning.ts';
import { chatFor } from '../viewer.ts';
import type { Recorded } from './tools.ts';
import { type Attention, owedLines, wake } from './wake.ts';

interface Replay {
  conversation: string;
  messages: Recorded[];
  speak: boolean;
  last: boolean;
}

/** Logs and digests one stretch of a recorded chat. Nothing is sent: with `speak`, what it would say is returned. */
export async function replay({ conversation: key, messages, speak, last }: Replay, context: ToolContext) {
  const { bot, signal } = context;
  const rehearsal = /^replay:([^/\s]+)$/.exec(key)?.[1];
  if (speak && !rehearsal)
    throw new FarhandError(
      'invalid_input',
      'A real group would remember replies that were never sent. Leave out --speak or --chat.',
    );
  const scope = ensureScope(
    bot,
    rehearsal ? { channel: 'replay', place: { chat: rehearsal, private: false } } : chatFor(context, key),
  );
  const conversation = chatOf(bot, scope);
  const job = { bot, scope, signal };
  const missing = missingFor(bot, 'digest', ...(speak ? (['reply', 'gate'] as const) : []));
  const replies: { to?: string; text: string }[] = [];
  const attention: Attention = {
    conversation,
    seen: latestLines(bot.db, scope, 1)[0]?.id ?? 0,
    inMind: { facts: [] },
    open: () => true,
    send: (text, quoted) => void replies.push({ to: quoted?.text, text }),
  };
  const speaking = speak && !missing;
  const log = ({ key, account, name, text, at, replyTo, mention, passedOn }: Recorded) =>
    append(bot.db, scope, {
      conversation: conversation.id,
      kind: 'message',
      ref: `replay:${key}`,
      account,
      name,
      role: (!passedOn && bot.access.roleOf({ channel: conversation.channel, id: account })) || 'stranger',
      at: at ?? Date.now(),
      text: passedOn ? `[passed on: ${text}]` : text,
      reply_to: replyTo ? `replay:${replyTo}` : null,
      owed: Number(speaking && !!mention),
    });

  let logged = speaking ? 0 : bot.db.transaction(() => messages.filter(log).length);
  let unread = 0;
  for (const message of speaking ? messages : []) {
    if (!bot.db.quickTransaction(() => log(message))) continue;
    logged++;
    if (!message.mention && ++unread < tuningOf(bot, scope).wakeMessages) continue;
    unread = 0;
    await digestDue(job, 'full');
    const report = await wake(job, attention, owedLines(job, conversation));
    bot.log.info('wake', { chat: conversation.key, trigger: message.mention ? 'forced' : 'messages', ...report });
  }
  if (!missing) await digestDue(job, last ? 'all' : 'full');
  return { logged, replies, missing };
}
