import { createMcpHandler, type McpHttpHandler, Server, type Tool } from '@modelcontextprotocol/server';
import type { Backend } from '../backend.ts';
import { callTool, readResource, SERVER_INFO, SERVER_OPTIONS } from './handlers.ts';

/** Serves one caller who speaks the 2026 protocol, which has no sessions. */
export function statelessHandler(backend: Backend, signal: AbortSignal): McpHttpHandler {
  const handler = createMcpHandler(
    () => {
      const server = new Server(SERVER_INFO, SERVER_OPTIONS);
      server.setRequestHandler('tools/list', async () => ({ tools: (await backend.listTools()) as Tool[] }));
      server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
        callTool(backend, params, mcpReq.signal, mcpReq.notify),
      );
      server.setRequestHandler('resources/list', async ({ params }) => ({
        ...(await backend.listResources(params?.cursor)),
      }));
      server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
      server.setRequestHandler('resources/read', ({ params }) => readResource(backend, params.uri));
      return server;
    },
    { legacy: 'reject' },
  );
  backend.watchResources((uri) => handler.notify.resourceUpdated(uri), signal);
  signal.addEventListener('abort', () => void handler.close());
  return handler;
}
