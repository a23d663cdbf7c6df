import type { IncomingMessage } from 'node:http';
import type { UserFromGetMe } from 'grammy/types';
// This build of grammY can be tree-shaken and brings no HTTP stack of its own.
import { Api } from 'grammy/web';
import type { ChannelConfig } from '../../core/channel.ts';
import { registerSecret } from '../../core/secrets.ts';
import { proxyAgentFor } from '../shared/proxy.ts';
import { type Settings, TOKEN_NAME } from './settings.ts';
import { exchange, type HttpRequest, NetworkError, type Route, readJson, routeTo } from './transport.ts';

/** Every call has its own limit on silence; this one only ends an upload that crawls. */
const LONGEST_CALL_S = 3600;

export interface Client {
  api: Api;
  /** Who the bot is. Asked once; a failure is not remembered. */
  me(): Promise<UserFromGetMe>;
  file(path: string, signal: AbortSignal): Promise<IncomingMessage>;
  /** Ends every open call. */
  close(): void;
}

/** People paste tokens with their quotes still on. */
export const cleanToken = (token = ''): string => token.trim().replace(/^(["'])(.*)\1$/, '$2');

export function createClient({ settings, env }: ChannelConfig<Settings>): Client {
  const token = cleanToken(env[TOKEN_NAME]);
  registerSecret(token);
  const apiRoot = settings.apiRoot.replace(/\/+$/, '');
  let route: Route | undefined;
  let loading: Promise<Route> | undefined;
  let identity: Promise<UserFromGetMe> | undefined;
  let closed = false;

  async function call(url: string, request: HttpRequest): Promise<IncomingMessage> {
    loading ??= proxyAgentFor(apiRoot, settings.proxy, env).then((proxy) => routeTo(apiRoot, proxy));
    route ??= await loading;
    if (closed) throw new NetworkError('the channel has stopped', false);
    return exchange(route, url, request);
  }

  async function fetchJson(url: string, { method, headers, body, signal }: HttpRequest) {
    const response = await call(url, { method, headers, body, signal });
    return { json: () => readJson(response) };
  }

  // grammY reads nothing of a response but `json`.
  const api = new Api(token, { apiRoot, timeoutSeconds: LONGEST_CALL_S, fetch: fetchJson as never });

  return {
    api,
    me() {
      identity ??= api.getMe().catch((error) => {
        identity = undefined;
        throw error;
      });
      return identity;
    },
    file: (path, signal) => call(`${apiRoot}/file/bot${token}/${path}`, { signal }),
    close() {
      closed = true;
      route?.agent.destroy();
    },
  };
}
