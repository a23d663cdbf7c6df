import { request as httpRequest, type IncomingHttpHeaders } from 'node:http';
import type { McpPiece, McpRequest } from './protocol.ts';

const PASSED = ['authorization', 'accept', 'content-type', 'mcp-session-id', 'mcp-protocol-version'];

export const mcpHeaders = (headers: IncomingHttpHeaders): Record<string, string> =>
  Object.fromEntries(PASSED.flatMap((name) => (typeof headers[name] === 'string' ? [[name, headers[name]]] : [])));

/** Puts a worker's request to the hub's own MCP door, which checks its token like any other. */
export function forwardMcp(url: string, { headers, body }: McpRequest, send: (piece: McpPiece) => void): void {
  httpRequest(url, { method: 'POST', headers: mcpHeaders(headers) }, (response) => {
    send({ status: response.statusCode ?? 502, headers: mcpHeaders(response.headers) });
    response
      .setEncoding('utf8')
      .on('data', (text: string) => send({ text }))
      .on('close', () => send({ end: response.complete ? 'done' : 'cut' }));
  })
    .on('error', () => send({ end: 'cut' }))
    .end(body);
}
