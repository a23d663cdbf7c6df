import type { Bot } from '../bot.ts';
import { chatOf, type Scope } from './scopes.ts';
import { companionSection, type Tuning } from './settings.ts';

const DEFAULT_TUNING: Tuning = {
  suffix: '',
  wakeMessages: 5,
  wakeMinutes: 60,
  wakeFloorMinutes: 5,
  wakesPerHour: 120,
  quoteAfterMessages: 10,
  dropAfterMessages: 20,
  recallCap: 5,
  deepRecall: true,
  digestMessages: 100,
  digestMinutes: 360,
  digestAttempts: 5,
  warmUp: true,
  warmUpQuota: 1,
  activeHours: '08:00-23:00',
  silenceMinutes: 240,
  engagementMinutes: 30,
  topicCooldownDays: 3,
};

export function tuningOf(bot: Bot, scope: Scope): Tuning {
  const { groups, ...shared } = bot.settings.section(companionSection);
  return { ...DEFAULT_TUNING, ...shared, ...groups?.[chatOf(bot, scope).key] };
}
