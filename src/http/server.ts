import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { FarhandError, systemCodeOf } from '../core/errors.ts';

export interface LoopbackServer {
  port: number;
  url: string;
  close(): void;
}

/** Listens at once; requests wait for the routes, which may still be loading. */
export async function listenOnLoopback(port: number, routes: () => Promise<RequestListener>): Promise<LoopbackServer> {
  const server = createServer({ keepAliveTimeout: 120_000, requestTimeout: 0 }, async (request, response) =>
    (await routes())(request, response),
  );
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    if (systemCodeOf(error) !== 'EADDRINUSE') throw error;
    const advice = 'Stop the program that uses it, or set "port" in the hub\'s config.json; 0 picks a free one.';
    throw new FarhandError('conflict', `Port ${port} is in use. ${advice}`);
  }
  const bound = (server.address() as AddressInfo).port;
  return { port: bound, url: `http://127.0.0.1:${bound}`, close: () => server.close().closeAllConnections() };
}
