import { FarhandError, messageOf } from '../../core/errors.ts';
import { MINUTE } from '../../core/timing.ts';
import { readHubConfig } from '../../state/config.ts';
import { Settings } from '../../state/settings.ts';
import type { Bot } from '../bot.ts';

export function restartHub(bot: Bot, waitMinutes: number): { waitingFor: number } {
  bot.requireHub();
  const { home, running } = bot.hub;
  const bots = [...bot.hub.bots.values()];
  if (!running?.restart) {
    const advice = 'Stop it and start it there, or run: farhand service stop && farhand service start';
    throw new FarhandError('unsupported', `The hub was started by hand, so nothing would start it again. ${advice}`);
  }
  // A running bot outlives a broken edit, but would not start with it, and its owner may be far away.
  try {
    readHubConfig(home);
    for (const { paths, settings } of bots) new Settings(paths, settings.rules);
  } catch (error) {
    throw new FarhandError('invalid_input', `The hub would not come back whole. Mend this first: ${messageOf(error)}`);
  }
  // After this call's reply has left.
  setImmediate(() => running.restart?.(waitMinutes * MINUTE));
  return {
    waitingFor: bots.flatMap(({ turns }) => turns.open()).filter((turn) => turn.startedAt !== undefined).length,
  };
}
