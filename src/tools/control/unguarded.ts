import * as z from 'zod';
import type { EngineDefinition } from '../../core/engine.ts';
import { FarhandError } from '../../core/errors.ts';
import type { Role } from '../../core/people.ts';
import { defineSection } from '../../state/config.ts';
import type { Bot } from '../bot.ts';
import { texts } from './texts.ts';

/** Engines that act without asking, and that the owner lets users talk to all the same. */
export const openToUsersSection = defineSection(
  'openToUsers',
  z.array(z.string().trim().toLowerCase(), 'must list engines, such as ["kimi"]').default([]),
  (before, after) => after.some((name) => !before.includes(name)),
);

/** What an engine does without asking, no policy can keep from a user. So their words must not reach it. */
export function requireGuarded(bot: Bot, { name, title, abilities }: EngineDefinition, role: Role): void {
  const open = !abilities.shell && (!abilities.unguarded || bot.settings.section(openToUsersSection).includes(name));
  if (role !== 'owner' && !open) throw new FarhandError('forbidden', texts[bot.locale].unguarded(title));
}
