import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CallToolRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  ReadResourceRequestSchema,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { Backend } from '../backend.ts';
import { callTool, readResource, SERVER_INFO, SERVER_OPTIONS } from './handlers.ts';

/** The server for one session of a 2025 client, over either transport. Engines are offered no resources. */
export function sessionServer(backend: Backend, options: { resources: boolean; closed?(): void }): Server {
  const server = new Server(
    SERVER_INFO,
    options.resources ? SERVER_OPTIONS : { ...SERVER_OPTIONS, capabilities: { tools: {} } },
  );
  const closing = new AbortController();
  server.onclose = () => {
    closing.abort();
    options.closed?.();
  };
  server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: await backend.listTools() }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) =>
    callTool(backend, params, signal, sendNotification),
  );
  if (options.resources) serveResources(server, backend, closing.signal);
  return server;
}

function serveResources(server: Server, backend: Backend, closing: AbortSignal): void {
  const subscribed = new Set<string>();
  let watching = false;
  const changed = (uri: string) => {
    if (subscribed.has(uri)) server.sendResourceUpdated({ uri }).catch(() => subscribed.delete(uri));
  };
  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => ({
    ...(await backend.listResources(params?.cursor)),
  }));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: [] }));
  server.setRequestHandler(ReadResourceRequestSchema, ({ params }) => readResource(backend, params.uri));
  server.setRequestHandler(SubscribeRequestSchema, ({ params }) => {
    if (!watching) backend.watchResources(changed, closing);
    watching = true;
    subscribed.add(params.uri);
    return {};
  });
  server.setRequestHandler(UnsubscribeRequestSchema, ({ params }) => {
    subscribed.delete(params.uri);
    return {};
  });
}
