import { DAY, MINUTE } from '../../../core/timing.ts';
import { localTime } from '../../../core/zones.ts';
import type { WarmUpState } from '../scopes.ts';
import type { Tuning } from '../settings.ts';

const STEP_MS = 5 * MINUTE;
const MAX_DOUBLINGS = 5;
/** The time in which a topic loses half its weight. */
const HALF_LIFE_MS = 14 * DAY;

export type Rules = Pick<Tuning, 'activeHours' | 'warmUpQuota'> & { timeZone: string };

const minutesOf = (clock: string) => Number(clock.slice(0, 2)) * 60 + Number(clock.slice(3, 5));

/** When the active hours begin and how long they last, in minutes. They may pass midnight. */
function windowOf({ activeHours }: Rules): { start: number; length: number } {
  const start = minutesOf(activeHours);
  return { start, length: (minutesOf(activeHours.slice(6)) - start + 1440) % 1440 || 1440 };
}

export const dayOf = (at: number, { timeZone }: Rules): string => localTime(at, timeZone).slice(0, 10);

/** Whether a moment is within the active hours, on a day whose quota is not used up. Each one ignored lowers the quota. */
export function isAllowedAt(at: number, state: WarmUpState, rules: Rules): boolean {
  const { start, length } = windowOf(rules);
  const active = (minutesOf(localTime(at, rules.timeZone).slice(11)) - start + 1440) % 1440 < length;
  const sent = state.day === dayOf(at, rules) ? (state.sentThatDay ?? 0) : 0;
  return active && sent < Math.max(1, rules.warmUpQuota - (state.ignored ?? 0));
}

/** A random allowed moment from `from` on. The least distance to the last one doubles with each that was ignored. */
export function nextSlot(from: number, state: WarmUpState, rules: Rules, random = Math.random): number {
  const share = (windowOf(rules).length * MINUTE) / rules.warmUpQuota;
  const spacing = (state.ignored ? share : share / 2) * 2 ** Math.min(state.ignored ?? 0, MAX_DOUBLINGS);
  let at = Math.max(from, state.last ? state.last.at + spacing : 0);
  while (!isAllowedAt(at, state, rules)) at += MINUTE;
  const slots = [at];
  for (let next = at + STEP_MS; next < at + share && isAllowedAt(next, state, rules); next += STEP_MS) slots.push(next);
  return slots[Math.floor(random() * slots.length)] ?? at;
}

/** One topic at random, by its number of facts and how recent the last of them is. */
export function pickTopic<Topic extends { facts: number; at: number }>(
  topics: Topic[],
  random = Math.random,
): Topic | undefined {
  const newest = Math.max(...topics.map(({ at }) => at));
  const weights = topics.map(({ facts, at }) => facts * 0.5 ** ((newest - at) / HALF_LIFE_MS));
  let left = random() * weights.reduce((sum, weight) => sum + weight, 0);
  return topics.find((_, i) => {
    left -= weights[i] ?? 0;
    return left < 0;
  });
}
