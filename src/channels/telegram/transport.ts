import type { Agent, IncomingMessage, request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { messageOf, systemCodeOf } from '../../core/errors.ts';
import { redact } from '../../core/secrets.ts';

/** Longer than a long poll, so that only a dead connection stays silent for this long. */
const SILENCE_MS = 45_000;
const CONNECT_MS = 15_000;
/** After an upload, Telegram may take a while over the file before it answers. */
const UPLOAD_SILENCE_MS = 180_000;

export class NetworkError extends Error {
  constructor(
    message: string,
    /** The whole request went out, so Telegram may have acted on it. */
    readonly sent: boolean,
  ) {
    super(redact(message));
  }
}

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | AsyncIterable<Uint8Array>;
  signal?: AbortSignal;
}

export interface Route {
  agent: Agent;
  request: typeof request;
}

/** Connections to `url` that are kept open between calls, through a proxy's agent if there is one. */
export async function routeTo(url: string, proxy: Agent | undefined): Promise<Route> {
  const http = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
  return { request: http.request, agent: proxy ?? new http.Agent({ keepAlive: true, keepAliveMsecs: 30_000 }) };
}

/**
 * One HTTP exchange. A `fetch` would cost several megabytes and could not tell a request that
 * never left from one whose answer was lost, which decides whether a resend may be a duplicate.
 */
export function exchange(route: Route, url: string, { body, ...options }: HttpRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const secure = url.startsWith('https:');
    const outgoing = route.request(url, { ...options, agent: route.agent });
    let connected = false;

    const fail = (error: unknown) => {
      clearTimeout(connecting);
      const reason = messageOf(error) || systemCodeOf(error) || 'the connection failed';
      reject(new NetworkError(reason, connected && outgoing.writableEnded));
      outgoing.destroy();
    };
    const connecting = setTimeout(() => fail('connecting timed out'), CONNECT_MS).unref();
    const onConnect = () => {
      connected = true;
      clearTimeout(connecting);
    };

    outgoing.on('error', fail);
    outgoing.setTimeout(typeof body === 'object' ? UPLOAD_SILENCE_MS : SILENCE_MS, () => fail('no answer in time'));
    outgoing.once('socket', (socket) => {
      if (outgoing.reusedSocket || (!secure && !socket.pending)) onConnect();
      else socket.once(secure ? 'secureConnect' : 'connect', onConnect);
    });
    outgoing.once('response', (response) => {
      if (connected) return resolve(response);
      fail(`the proxy answered with status ${response.statusCode}`);
    });

    if (typeof body === 'object') pipeline(body, outgoing).catch(fail);
    else outgoing.end(body);
  });
}

export function readJson(response: IncomingMessage): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let text = '';
    response.setEncoding('utf8');
    response.on('data', (chunk) => {
      text += chunk;
    });
    response.on('error', (error) => reject(new NetworkError(error.message, true)));
    response.on('end', () => {
      try {
        resolve(JSON.parse(text));
      } catch {
        // A gateway's own page: give the ones that turn a request away the Bot API's form.
        const { statusCode = 0, statusMessage } = response;
        if (statusCode >= 400) resolve({ ok: false, error_code: statusCode, description: statusMessage });
        else reject(new NetworkError(`the answer (status ${statusCode}) is not from the Bot API`, true));
      }
    });
  });
}
