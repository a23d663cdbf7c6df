import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import ipaddr from 'ipaddr.js';
import { Agent, buildConnector } from 'undici';

export interface Network {
  resolve(host: string): Promise<string[]>;
  /** Connects to one of these addresses, with no further look-up. */
  dial(addresses: string[], port: number): Socket;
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

/** Vets every address of a host, and connects to just those, so DNS cannot answer otherwise in between. */
async function dialPublic(url: URL, network: Network, signal: AbortSignal): Promise<Socket> {
  if (isLocalName(url)) throw new NotPublic(url.hostname);
  const host = hostOf(url);
  const addresses = isIP(host) ? [host] : await network.resolve(host);
  if (!addresses.length || !addresses.every(isPublic)) throw new NotPublic(url.hostname);
  signal.throwIfAborted();
  const socket = network.dial(addresses, Number(url.port || (url.protocol === 'https:' ? 443 : 80)));
  await once(addAbortSignal(signal, socket), 'connect');
  return socket;
}

/** A dispatcher that can reach only public addresses. It takes no proxy, which would look names up unseen. */
export function publicOnly(network: Network, signal: AbortSignal): Agent {
  const secure = buildConnector({});
  return new Agent({
    connect(target, done) {
      dialPublic(new URL(`${target.protocol}//${target.host}`), network, signal).then(
        (socket) =>
          target.protocol === 'https:' ? secure({ ...target, httpSocket: socket }, done) : done(null, socket),
        (error) => done(error, null),
      );
    },
  });
}
