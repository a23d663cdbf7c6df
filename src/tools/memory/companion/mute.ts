import parseDuration from 'parse-duration';
import { DAY, MINUTE } from '../../../core/timing.ts';

const FOR_GOOD = (36_500 * DAY) / MINUTE;
const CHINESE_UNITS: Record<string, string> = { 分钟: 'm', 小时: 'h', 天: 'd' };

/** How many minutes words such as `2h` mean. No words mean until unmuted, and a bare number means minutes. */
export function minutesToMute(words: string): number | undefined {
  if (!words) return FOR_GOOD;
  const spelled = words.slice(0, 50).replace(/个?(分钟|小时|天)/g, (_, unit: string) => CHINESE_UNITS[unit] ?? '');
  const minutes = parseDuration(/^[\d.]+$/.test(spelled) ? `${spelled}m` : spelled, 'm') ?? 0;
  return minutes > 0 ? Math.min(minutes, FOR_GOOD) : undefined;
}
