import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { AESCipher } from '@larksuiteoapi/node-sdk';
import { FarhandError } from '../../core/errors.ts';
import type { Listening } from './events.ts';
import type { LarkConfig, LarkSettings } from './settings.ts';

const MAX_BODY_BYTES = 2 * 1024 * 1024;
/** The last redelivery comes about seven hours after the event. */
const MAX_AGE_S = 24 * 3600;

type Env = LarkConfig['env'];

interface Delivery {
  type?: string;
  challenge?: string;
  token?: string;
  header?: { token?: string };
}

const digest = (text: string) => createHash('sha256').update(text).digest();
const matches = (given: unknown, expected: string) => timingSafeEqual(digest(String(given)), digest(expected));

export const webhookProblem = (env: Env): string | undefined =>
  env.LARK_VERIFICATION_TOKEN ? undefined : 'Webhook mode needs LARK_VERIFICATION_TOKEN in .env.';

function isSigned({ headers }: IncomingMessage, body: Buffer, key: string): boolean {
  const timestamp = headers['x-lark-request-timestamp'];
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > MAX_AGE_S) return false;
  const hash = createHash('sha256').update(`${timestamp}${headers['x-lark-request-nonce']}${key}`).update(body);
  return matches(headers['x-lark-signature'], hash.digest('hex'));
}

/** The delivery, if it is Lark's. Every way to fail looks the same from outside. */
function open(request: IncomingMessage, body: Buffer, env: Env): Delivery | undefined {
  const key = env.LARK_ENCRYPT_KEY;
  try {
    const outer = JSON.parse(body.toString());
    const delivery: Delivery = key ? JSON.parse(new AESCipher(key).decrypt(outer.encrypt)) : outer;
    // The console's test of the address comes without a signature.
    if (key && delivery.type !== 'url_verification' && !isSigned(request, body, key)) return undefined;
    return matches(delivery.header?.token ?? delivery.token, env.LARK_VERIFICATION_TOKEN ?? '') ? delivery : undefined;
  } catch {
    return undefined;
  }
}

/** Serves the webhook on a listener of its own until `signal` aborts. */
export async function listenOnWebhook(
  { host, port, path }: NonNullable<LarkSettings['webhook']>,
  env: Env,
  { handle, ready, signal }: Listening,
): Promise<void> {
  const problem = webhookProblem(env);
  if (problem) throw new FarhandError('not_configured', problem);
  if (signal.aborted) return;

  async function answer(request: IncomingMessage): Promise<[status: number, body?: unknown]> {
    if (request.method !== 'POST' || request.url?.split('?')[0] !== path) return [404];
    const length = request.headers['content-length'];
    if (length === undefined) return [411];
    if (Number(length) > MAX_BODY_BYTES) return [413];
    const delivery = open(request, await buffer(request), env);
    if (!delivery) return [401];
    if (delivery.type === 'url_verification') return [200, { challenge: delivery.challenge }];
    return [200, await handle(delivery)];
  }

  const server = createServer({ requestTimeout: 30_000 }, async (request, response) => {
    const [status, body] = await answer(request).catch(() => [500] as [number, unknown?]);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(port, host), 'listening');
  ready();
  if (!signal.aborted) await once(signal, 'abort');
  server.close().closeAllConnections();
  await once(server, 'close');
}
