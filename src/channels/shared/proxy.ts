import type { Agent } from 'node:http';
import * as z from 'zod';
import { FarhandError } from '../../core/errors.ts';
import { registerSecret } from '../../core/secrets.ts';

type Env = Readonly<Record<string, string | undefined>>;

const PROXY_SCHEME = /^(https?|socks5?h?):\/\//i;
const PROXY_FORM = 'must be a URL like http://127.0.0.1:7890 or socks5://127.0.0.1:1080';
const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

const isProxyUrl = (value: string): boolean => PROXY_SCHEME.test(value) && URL.canParse(value);

/** The `proxy` key of a channel's settings. */
export const proxySetting = z.string().refine(isProxyUrl, PROXY_FORM).optional();

/**
 * The proxy through which to reach `target`: the channel's setting, else the usual variables in
 * `env`, which do not apply to this machine or to what `NO_PROXY` lists.
 */
export function proxyUrlFor(target: string, setting: string | undefined, env: Env): string | undefined {
  const proxy = setting ?? fromVariables(new URL(target), env);
  if (proxy) registerSecret(new URL(proxy).password);
  return proxy;
}

/** A keep-alive agent that tunnels through the proxy, or undefined where none applies. */
export async function proxyAgentFor(target: string, setting: string | undefined, env: Env): Promise<Agent | undefined> {
  const proxy = proxyUrlFor(target, setting, env);
  if (!proxy) return undefined;
  if (/^http/i.test(proxy)) {
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    return new HttpsProxyAgent(proxy, { keepAlive: true });
  }
  const { SocksProxyAgent } = await import('socks-proxy-agent');
  // Always let the proxy look names up: where one is needed, local answers are often missing or false.
  return new SocksProxyAgent(proxy.replace(PROXY_SCHEME, 'socks5h://'), { keepAlive: true });
}

function fromVariables(target: URL, env: Env): string | undefined {
  const read = (name: string) => env[name.toLowerCase()] || env[name];
  const secure = target.protocol === 'https:' || target.protocol === 'wss:';
  const name = [secure ? 'HTTPS_PROXY' : 'HTTP_PROXY', 'ALL_PROXY'].find(read);
  const value = name && read(name);
  if (!value || LOOPBACK.test(target.hostname)) return undefined;

  const hosts = [target.hostname, `${target.hostname}:${target.port || (secure ? 443 : 80)}`];
  const exempt = (read('NO_PROXY') ?? '').toLowerCase().match(/[^,\s]+/g) ?? [];
  const covers = (entry: string) => hosts.some((host) => `.${host}`.endsWith(entry.replace(/^\*?\.?/, '.')));
  if (exempt.some((entry) => entry === '*' || covers(entry))) return undefined;

  const proxy = value.includes('://') ? value : `http://${value}`;
  if (!isProxyUrl(proxy)) throw new FarhandError('invalid_input', `${name} ${PROXY_FORM}.`);
  return proxy;
}
