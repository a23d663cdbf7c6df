import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { type Backend, failureOf } from '../mcp/backend.ts';
import type { RelayLine, RelayOperation } from '../mcp/relay.ts';

async function perform(
  backend: Backend,
  request: RelayOperation,
  progress: (text: string) => void,
  signal: AbortSignal,
): Promise<unknown> {
  switch (request.op) {
    case 'list':
      return backend.listTools();
    case 'call':
      return backend.callTool(request.name, request.input, { signal, progress });
    case 'resources':
      return backend.listResources(request.cursor);
    case 'read':
      return backend.readResource(request.uri);
    case 'watch':
      backend.watchResources(progress, signal);
      return once(signal, 'abort');
  }
}

/** The hub's side of the relay. A client that hangs up cancels its call. */
export async function answerRelay(
  backend: () => Promise<Backend>,
  request: RelayOperation,
  response: ServerResponse,
): Promise<void> {
  const hangUp = new AbortController();
  const write = (line: RelayLine) => void response.write(`${JSON.stringify(line)}\n`);
  response.once('close', () => response.writableEnded || hangUp.abort());
  response.writeHead(200, { 'content-type': 'application/x-ndjson' });
  try {
    write({ value: await perform(await backend(), request, (progress) => write({ progress }), hangUp.signal) });
  } catch (error) {
    write({ error: failureOf(error) });
  }
  response.end();
}
