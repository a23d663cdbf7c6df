import { Cron } from 'croner';
import { DAY } from '../../core/timing.ts';
import { momentOf, offsetAt, wallOf } from '../../core/zones.ts';
import type { Schedule } from './jobs.ts';

/** A schedule's due times after a moment, in order. Throws croner's complaint for a malformed expression. */
function* dueTimes({ cron, at = 0, timezone }: Schedule, after: number): Generator<number, undefined> {
  if (!cron) {
    if (at > after) yield at;
    return;
  }
  // Croner only matches wall times. Given the zone, it drops some of the runs that a clock change skips.
  const pattern = new Cron(cron, { utcOffset: 0, mode: '5-part' });
  const match = (wall: number) => pattern.nextRun(new Date(wall))?.getTime() ?? Number.POSITIVE_INFINITY;
  const next = /^(\S+ \* |@hourly)/.test(cron) ? nextByElapsedTime : nextByWallClock;
  for (let due = next(match, timezone, after); Number.isFinite(due); due = next(match, timezone, due)) yield due;
}

type Match = (afterWall: number) => number;

/** For a job with named hours: once on each day that it matches, whatever the clocks do. */
function nextByWallClock(match: Match, zone: string, after: number): number {
  for (let wall = match(wallOf(after, zone)); Number.isFinite(wall); wall = match(wall)) {
    const moment = momentOf(wall, zone);
    if (moment > after) return moment;
  }
  return Number.POSITIVE_INFINITY;
}

/** For a job of every hour: it keeps its pace, so a repeated hour has its runs twice and a skipped one has none. */
function nextByElapsedTime(match: Match, zone: string, after: number): number {
  const offsets = new Set([offsetAt(after, zone), offsetAt(after + DAY, zone)]);
  const candidates = [...offsets].flatMap((offset) => {
    // Under the coming offset, matches before the change are not real times.
    for (let wall = match(after + offset); wall - offset < after + DAY; wall = match(wall)) {
      if (offsetAt(wall - offset, zone) === offset) return [wall - offset];
    }
    return [];
  });
  return candidates.length ? Math.min(...candidates) : nextByWallClock(match, zone, after + DAY - 1);
}

export function upcoming(schedule: Schedule, after: number, count: number, until = Number.POSITIVE_INFINITY): number[] {
  const times: number[] = [];
  for (const due of dueTimes(schedule, after)) if (due > until || times.push(due) === count) break;
  return times;
}
