import { RequestError } from '@agentclientprotocol/sdk';
import { EngineError, type EngineFailure } from '../../core/engine-events.ts';
import { messageOf } from '../../core/errors.ts';
import { excerpt } from '../../core/markdown-text.ts';
import { redact } from '../../core/secrets.ts';
import { type Profile, recordOf } from './profile.ts';

const AUTH_REQUIRED = -32000;
const LIMIT = /\b429\b|(rate|usage|spend(ing)?)[ _-]?limit|quota|RESOURCE_EXHAUSTED|insufficient[ _]balance/i;
const LOGIN =
  /\b401\b|unauthori[sz]ed|unauthenticated|authenticat|(api|access)[ _-]?(key|token)|not (logged|signed) in/i;
const CONTEXT = /context[ _](length|window|overflow)|maximum context|prompt is too long|token count.{0,40}exceeds/i;
const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

function resetTimeIn(text: string): number | undefined {
  const date = /reset\D{0,20}(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))/i.exec(text)?.[1];
  if (date) return Date.parse(date) || undefined;
  const wait = /(?:reset|retry|try again)s? (?:in|after) ((?:[\d.]+ ?[dhms][a-z]*[, ]*){1,4})/i.exec(text)?.[1] ?? '';
  let total = 0;
  for (const [, amount, unit = ''] of wait.toLowerCase().matchAll(/([\d.]+) ?(ms|[dhms])/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return total > 0 ? Math.round(Date.now() + total) : undefined;
}

/** The protocol has an error code only for a missing login, so the rest is told from the words. */
export function failureIn(words: string, code?: number): EngineFailure {
  const text = redact(words.slice(0, 4000));
  // A provider's whole JSON reply is often passed on as the message.
  const detail = excerpt(/"message": ?"((?:[^"\\]|\\.)+)"/.exec(text)?.[1] ?? text, 400);
  if (code === 429 || LIMIT.test(text)) return { kind: 'limit', detail, resetsAt: resetTimeIn(text) };
  if (CONTEXT.test(text)) return { kind: 'context', detail };
  return { kind: code === AUTH_REQUIRED || code === 401 || LOGIN.test(text) ? 'login' : 'other', detail };
}

export function failureOf(error: unknown): EngineFailure {
  if (error instanceof EngineError) return error.failure;
  if (!(error instanceof RequestError)) return { kind: 'other', detail: excerpt(redact(messageOf(error)), 400) };
  const { details } = recordOf(error.data);
  const words = typeof details === 'string' ? `${error.message}: ${details}` : error.message;
  return failureIn(words.replace(/^Internal error: /, ''), error.code);
}

/** Node ends its report of a crash with its own version, which tells when the real cause is its age. */
export function blameOldNode(failure: EngineFailure, { node, about }: Profile): EngineFailure {
  const [, version, major, minor] = /Node\.js v((\d+)\.(\d+)\.\d+)$/.exec(failure.detail) ?? [];
  if (!node || !version || (Number(major) - node[0] || Number(minor) - node[1]) >= 0) return failure;
  return {
    kind: 'missing',
    detail:
      `${about.title} needs Node ${node.join('.')} or later, but found ${version}. ` +
      `Put a newer Node first on PATH, or in engines.${about.name}.env.PATH.`,
  };
}
