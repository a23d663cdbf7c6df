import { APPROVAL_MODES, type ApprovalMode } from '../core/engine.ts';
import type { Caller } from '../turns/caller.ts';
import type { Lineage, TurnRequest } from '../turns/request.ts';
import type { Bot } from './bot.ts';

export function lineageIn({ path, modeCap, unattended, origin }: TurnRequest): Lineage {
  return { path, modeCap, unattended: unattended || origin.kind === 'unprompted' || undefined };
}

export function lineageOf(bot: Bot, { turn, lineage, inEngine }: Caller): Lineage {
  if (turn) return lineageIn(turn.request);
  if (!inEngine) return lineage ?? {};
  // The CLI cannot tell in which turn's shell it runs, and it may name any bot.
  const running = [...bot.hub.bots.values()].flatMap(({ turns }) => turns.open().filter((each) => each.startedAt));
  return { unattended: running.some(({ request }) => lineageIn(request).unattended) || undefined };
}

export const stricter = (...modes: (ApprovalMode | undefined)[]): ApprovalMode | undefined =>
  APPROVAL_MODES.find((mode) => modes.includes(mode));
