import { randomUUID } from 'node:crypto';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import type { McpHttpHandler } from '@modelcontextprotocol/server';
import { MINUTE } from '../../core/timing.ts';
import type { Backend } from '../backend.ts';
import { sessionServer } from './session-server.ts';

const IDLE_MS = 30 * MINUTE;
const MAX_SESSIONS_PER_TOKEN = 200;

/** Whoever holds one token. The same object stands for it on every request. */
export interface TokenHolder {
  backend: Backend;
  /** An engine's session lasts as long as its token, and is offered tools alone. */
  engine: boolean;
  /** Aborts when the token dies. */
  signal: AbortSignal;
}

interface Session {
  transport: WebStandardStreamableHTTPServerTransport;
  idle?: NodeJS.Timeout;
}

interface Connections {
  /** In order of last use. */
  sessions: Map<string, Session>;
  stateless?: Promise<McpHttpHandler>;
}

export const rpcError = (status: number, code: number, message: string, id: unknown = null): Response =>
  new Response(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } }), {
    status,
    headers: { 'content-type': 'application/json' },
  });

const connections = new WeakMap<TokenHolder, Connections>();

function connectionsOf(holder: TokenHolder): Connections {
  const known = connections.get(holder);
  if (known) return known;
  const sessions = new Map<string, Session>();
  holder.signal.addEventListener('abort', () => {
    for (const { transport } of sessions.values()) void transport.close();
  });
  const created = { sessions };
  connections.set(holder, created);
  return created;
}

async function openSession(holder: TokenHolder, { sessions }: Connections): Promise<Session> {
  const id = randomUUID();
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => id,
    onsessioninitialized: () => {
      if (!holder.engine) session.idle = setTimeout(() => void transport.close(), IDLE_MS).unref();
      sessions.set(id, session);
      if (sessions.size > MAX_SESSIONS_PER_TOKEN) void sessions.values().next().value?.transport.close();
    },
  });
  const session: Session = { transport };
  const closed = () => {
    clearTimeout(session.idle);
    sessions.delete(id);
  };
  await sessionServer(holder.backend, { resources: !holder.engine, closed }).connect(transport);
  return session;
}

/** MCP over Streamable HTTP, for a request whose token has been checked and whose body has been parsed. */
export async function serveMcp(holder: TokenHolder, request: Request, parsedBody: unknown): Promise<Response> {
  const known = connectionsOf(holder);
  const { method, id, params } = Object(parsedBody);
  const sessionId = request.headers.get('mcp-session-id');
  if (sessionId) {
    const session = known.sessions.get(sessionId);
    if (!session) return rpcError(404, -32001, 'This session has ended. Send initialize to start another.', id);
    // Nothing is ever pushed to an engine, so it need not hold a stream open.
    if (holder.engine && request.method === 'GET') return new Response(null, { status: 405 });
    session.idle?.refresh();
    known.sessions.delete(sessionId);
    known.sessions.set(sessionId, session);
    if (method === 'tools/call') {
      // Streams cannot be resumed here, so the result of a call whose client has hung up would reach nobody.
      const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } } as const;
      request.signal.addEventListener('abort', () => session.transport.onmessage?.(cancel));
    }
    return session.transport.handleRequest(request, { parsedBody });
  }
  if (method === 'initialize')
    return (await openSession(holder, known)).transport.handleRequest(request, { parsedBody });

  // Told apart here and not by the SDK's own test, so that a hub with no such client never loads that SDK.
  const claimsNewProtocol =
    params?._meta?.['io.modelcontextprotocol/protocolVersion'] ||
    (request.headers.get('mcp-protocol-version') ?? '') >= '2026';
  if (claimsNewProtocol && !holder.engine) {
    known.stateless ??= import('./stateless.ts').then((sdk) => sdk.statelessHandler(holder.backend, holder.signal));
    return (await known.stateless).fetch(request, { parsedBody });
  }
  if (method === 'server/discover') return rpcError(200, -32601, 'Send initialize.', id);
  return rpcError(
    400,
    -32600,
    'Send a JSON-RPC initialize request first, then its Mcp-Session-Id with every request.',
    id,
  );
}
