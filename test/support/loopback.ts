import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { changed } from './changes.ts';

/** Serves `handle(request, response, body)` on a free loopback port. */
export async function serveLoopback(handle) {
  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    try {
      await handle(request, response, await buffer(request));
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, { error: `stand-in failed: ${error.stack}` });
    } finally {
      changed();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  return { server, url: `http://127.0.0.1:${server.address().port}`, close };
}

export function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}
