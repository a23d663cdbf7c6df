import { lookup } from 'node:dns/promises';
import { connect, isIP, type LookupFunction } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import ipaddr from 'ipaddr.js';

export interface Network {
  resolve(host: string): Promise<string[]>;
  /** Connects to one of these addresses, with no further look-up. */
  dial(addresses: string[], port: number): Duplex;
}

export const SYSTEM_NETWORK: Network = {
  resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  dial(addresses, port) {
    const answers = addresses.map((address) => ({ address, family: isIP(address) }));
    const vetted: LookupFunction = (_host, _options, found) => process.nextTick(found, null, answers);
    return connect({ host: 'vetted.invalid', port, autoSelectFamily: true, lookup: vetted });
  },
};

export class NotPublic extends Error {}

const GLOBAL_V6 = ipaddr.parseCIDR('2000::/3');

function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_V6));
}

const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, '');

/** What can be told without DNS. The URL parser has already spelled out forms such as `0x7f.1`. */
export function isLocalName(url: URL): boolean {
  const host = hostOf(url);
  return isIP(host) ? !isPublic(host) : /^[^.]*\.?$|\.(localhost|local|internal)\.?$/.test(host);
}

/** Vets every address of a URL's host, and gives a way to connect to just those, so DNS cannot answer otherwise later. */
export async function vet(url: URL, network: Network): Promise<() => Duplex> {
  if (isLocalName(url)) throw new NotPublic(url.hostname);
  const host = hostOf(url);
  const addresses = isIP(host) ? [host] : await network.resolve(host);
  if (!addresses.length || !addresses.every(isPublic)) throw new NotPublic(url.hostname);
  const secure = url.protocol === 'https:';
  return () => {
    const socket = network.dial(addresses, Number(url.port || (secure ? 443 : 80)));
    return secure ? connectTls({ socket, host, servername: isIP(host) ? undefined : host }) : socket;
  };
}
