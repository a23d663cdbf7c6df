import type { LarkChannel } from '../../channels/lark/channel.ts';
import { lark } from '../../channels/lark/index.ts';
import { FarhandError } from '../../core/errors.ts';
import type { ToolContext } from '../capability.ts';
import { texts } from './texts.ts';

interface Input {
  action: 'status' | 'join' | 'leave' | 'end' | 'invite' | 'transcript';
  number?: string;
  password?: string;
  people?: string[];
}

export async function manageMeeting({ bot, locale }: ToolContext, input: Input) {
  const t = texts[locale];
  if (!bot.channelConfig(lark)?.settings.meetings.enabled) throw new FarhandError('not_configured', t.meetingsOff);
  bot.requireHub();
  const meetings = (bot.channels.get(lark.name) as LarkChannel | undefined)?.meetings;
  if (!meetings) throw new FarhandError('unavailable', 'The Lark channel is not running. See: farhand doctor');

  const named = () => meetings.list().filter(({ number }) => number === (input.number ?? number));
  const status = () => ({
    meetings: named().map(({ id, number, topic }) => ({ number, topic, lines: meetings.lineCount(id) })),
  });
  if (input.action === 'join') {
    if (!input.number) throw new FarhandError('invalid_input', t.noMeeting);
    await meetings.join(input.number, input.password);
    return status();
  }
  if (input.action === 'status') return status();

  const [one, ...others] = named();
  if (!one) throw new FarhandError('not_found', t.noMeeting);
  if (others.length > 0) {
    throw new FarhandError('invalid_input', t.whichMeeting([one, ...others].map(({ number }) => number).join(', ')));
  }
  if (input.action === 'transcript') return { transcript: await meetings.transcript(one.id), ...status() };
  if (input.action === 'invite') return { ...(await meetings.invite(one.id, input.people ?? [])), ...status() };
  await meetings[input.action](one.id);
  return status();
}
