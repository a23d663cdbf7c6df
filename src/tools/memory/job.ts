import type { Bot } from '../bot.ts';
import type { Scope } from './scopes.ts';

/** A piece of work on one scope. */
export interface Job {
  bot: Bot;
  scope: Scope;
  signal?: AbortSignal;
}

const lanes = new WeakMap<Bot, Map<string, Promise<unknown>>>();

/** Runs work once the scope's earlier work of the same kind has ended. */
export function oneAtATime<Result>({ bot, scope }: Job, kind: string, work: () => Promise<Result>): Promise<Result> {
  const own = lanes.get(bot) ?? new Map<string, Promise<unknown>>();
  const key = `${kind} ${scope.id}`;
  const result = (own.get(key) ?? Promise.resolve()).then(work, work);
  lanes.set(bot, own.set(key, result));
  return result;
}
