import { once } from 'node:events';
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import type { McpServer as AcpServer } from '@agentclientprotocol/sdk';
import type { McpServer, SessionOptions } from '../../core/engine.ts';
import { parseObject } from '../process/lines.ts';

const pairs = (record: Record<string, string> = {}) => Object.entries(record).map(([name, value]) => ({ name, value }));

export const describeServer = (name: string, server: McpServer): AcpServer =>
  'url' in server
    ? { type: 'http', name, url: server.url, headers: pairs(server.headers) }
    : { name, command: server.command, args: server.args ?? [], env: pairs(server.env) };

/**
 * ACP does not say whether an MCP server was mounted, and agents carry on without one in silence.
 * So each session reaches farhand's server through a loopback relay, which sees whether it fetched the tools.
 */
export class Mount {
  /** The tool list that the agent received. */
  tools?: unknown[];
  /** Why the agent's last try failed. */
  problem?: string;
  private readonly relay = createServer({ keepAliveTimeout: 0 }, (request, response) => this.pass(request, response));
  private readonly target: URL;
  private readonly authorization: string;

  constructor({ url, token }: SessionOptions['mcp']) {
    this.target = new URL(url);
    this.authorization = `Bearer ${token}`;
  }

  async open(): Promise<AcpServer> {
    await once(this.relay.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}/mcp`;
    return describeServer('farhand', { url, headers: { Authorization: this.authorization } });
  }

  close(): void {
    this.relay.close().closeAllConnections();
  }

  private pass(request: IncomingMessage, response: ServerResponse): void {
    const { host, connection: _hop, ...headers } = request.headers;
    // The server checks the token and the origin. It cannot check the host, which changes here.
    if (request.url !== '/mcp' || host !== `127.0.0.1:${request.socket.localPort}` || !headers.authorization) {
      response.writeHead(404).end();
      return;
    }
    const send = this.target.protocol === 'https:' ? httpsRequest : httpRequest;
    const upstream = send(this.target, { method: request.method, headers, agent: false }, (reply) => {
      const status = reply.statusCode ?? 502;
      if (request.method === 'POST') this.problem = status < 400 ? undefined : `the server answered ${status}`;
      response.writeHead(status, reply.headers).flushHeaders();
      if (!this.tools && request.method === 'POST') this.watch(reply);
      pipeline(reply, response, () => {});
    });
    upstream.on('error', () => {
      if (response.headersSent || response.destroyed) return void response.destroy();
      this.problem = 'the server could not be reached';
      response.writeHead(502).end();
    });
    response.once('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }

  /** Looks for the tool list in a reply, which is either JSON or an event stream. */
  private watch(reply: IncomingMessage): void {
    const chunks: Buffer[] = [];
    reply.on('data', (chunk: Buffer) => chunks.push(chunk));
    reply.once('end', () => {
      const body = Buffer.concat(chunks).toString();
      for (const json of [body, ...(body.match(/(?<=^data:).*/gm) ?? [])]) {
        this.tools ??= parseObject<{ result?: { tools?: unknown[] } }>(json)?.result?.tools;
      }
    });
  }
}
