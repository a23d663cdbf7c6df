import { request as send } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { serveLoopback } from '../support/loopback.ts';

/** A loopback proxy for one loopback server. `before` may wait, and may give headers to add. The rest pass unchanged. */
export const relayTo = (target: string, before: () => object | Promise<unknown>) =>
  serveLoopback(async ({ method, url, headers }, response, body) => {
    const added = (await before()) as object;
    const { hostname, port } = new URL(target);
    send({ hostname, port, path: url, method, headers: { ...headers, ...added }, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(reply, response).catch(() => {});
    })
      .on('error', () => response.destroy())
      .end(body);
  });
