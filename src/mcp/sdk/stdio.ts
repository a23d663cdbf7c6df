import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { deferred } from '../../core/timing.ts';
import type { Backend } from '../backend.ts';
import { sessionServer } from './session-server.ts';

/** Serves MCP on standard input and output until the client closes its end and every call has been answered. */
export async function serveStdio(backend: Backend): Promise<void> {
  const server = sessionServer(backend, { resources: true });
  const ended = deferred();
  // The SDK drops a line that it cannot read; the client should hear why.
  server.onerror = (error) => {
    if (error.name !== 'SyntaxError' && error.name !== 'ZodError') return;
    const reply = {
      jsonrpc: '2.0',
      id: null,
      error: { code: -32700, message: 'Each line must be one JSON-RPC message.' },
    };
    process.stdout.write(`${JSON.stringify(reply)}\n`);
  };
  process.stdin.once('end', ended.resolve);
  await server.connect(new StdioServerTransport());
  await ended.promise;
}
