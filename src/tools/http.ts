import { Agent, type Dispatcher, fetch, ProxyAgent, request } from 'undici';
import { proxyUrlFor } from '../channels/shared/proxy.ts';
import { bytesOf } from '../core/bytes.ts';
import { VERSION } from '../core/version.ts';
import type { Bot } from './bot.ts';

/** Capabilities' outbound HTTP. undici is heavy, so reach this file only through `import()`. */

export { FormData } from 'undici';

const MAX_REPLY_BYTES = 32 * 2 ** 20;
export const USER_AGENT = { 'user-agent': `farhand/${VERSION}` };

/** By the proxy's URL, so that connections are used again. */
const dispatchers = new Map<string | undefined, Dispatcher>();

function dispatcherFor(bot: Bot, url: string): Dispatcher {
  // undici knows SOCKS by one name, and always lets the proxy look names up.
  const proxy = proxyUrlFor(url, undefined, bot.settings.env)?.replace(/^socks\w*/i, 'socks5');
  const dispatcher = dispatchers.get(proxy) ?? (proxy ? new ProxyAgent(proxy) : new Agent());
  dispatchers.set(proxy, dispatcher);
  return dispatcher;
}

export interface ServiceCall extends Pick<Dispatcher.RequestOptions, 'method' | 'body'> {
  url: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the service may say nothing. Five minutes unless given. */
  quietMs?: number;
}

/** Calls a service that the owner set up. It follows no redirect, so keys and data go only where configured. */
export async function callService(bot: Bot, { url, quietMs, ...call }: ServiceCall) {
  const { statusCode, headers, body } = await request(url, {
    ...call,
    headers: { ...USER_AGENT, ...call.headers },
    dispatcher: dispatcherFor(bot, url),
    headersTimeout: quietMs,
    bodyTimeout: quietMs,
  });
  return { status: statusCode, headers, text: (await bytesOf(body, MAX_REPLY_BYTES)).toString() };
}

/** For a library that takes a `fetch`. The two are typed apart, but are the same standard. */
export const serviceFetch = (bot: Bot) =>
  ((url: string, init?: object) =>
    fetch(url, { ...init, dispatcher: dispatcherFor(bot, String(url)) })) as unknown as typeof globalThis.fetch;
