import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context, MiddlewareHandler } from 'hono';
import { FarhandError } from '../core/errors.ts';

export type NodeEnv = { Bindings: HttpBindings };

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const MAX_JSON_BYTES = 8 * 1024 * 1024;

/** Keeps out web pages: one that rebinds its own name to this address, and one that posts here from elsewhere. */
export const loopbackOnly: MiddlewareHandler<NodeEnv> = async (context, next) => {
  const { host = '', origin } = context.env.incoming.headers;
  if (!LOOPBACK_HOST.test(host)) return context.text('Use 127.0.0.1 or localhost as the host.', 403);
  if (origin && origin !== `http://${host}`) return context.text('Requests from other sites are refused.', 403);
  return next();
};

export const bearerOf = (context: Context<NodeEnv>): string =>
  /^Bearer +(\S+)$/i.exec(context.env.incoming.headers.authorization ?? '')?.[1] ?? '';

/** Throws `over_limit` or `invalid_input`. */
export async function readJsonBody(incoming: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_JSON_BYTES) throw new FarhandError('over_limit', 'The body is larger than 8 MB.');
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    throw new FarhandError('invalid_input', 'The body is not valid JSON.');
  }
}

const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; " +
    "frame-src 'self'; frame-ancestors 'self'; form-action 'self'; base-uri 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

/** A route may set a stricter policy of its own, as a download does. */
export const pageHeaders: MiddlewareHandler<NodeEnv> = async (context, next) => {
  await next();
  for (const [name, value] of Object.entries(PAGE_HEADERS)) {
    if (!context.res.headers.has(name)) context.res.headers.set(name, value);
  }
};
