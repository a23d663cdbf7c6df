import { type IncomingMessage, request as plainRequest, type RequestOptions } from 'node:http';
import { request as secureRequest } from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { VERSION } from '../../core/version.ts';

export class TooLarge extends Error {}

/** Resolves once the headers are in. Redirects are not followed. */
export function send(url: URL, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  const request = url.protocol === 'https:' ? secureRequest : plainRequest;
  const headers = { 'user-agent': `farhand/${VERSION}`, 'accept-encoding': 'gzip, br', ...options.headers };
  return new Promise((resolve, reject) => {
    request(url, { ...options, headers }, resolve)
      .on('error', reject)
      .end(body);
  });
}

/** The limit counts unpacked bytes. */
export async function readBody(response: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const encoding = response.headers['content-encoding']?.toLowerCase() ?? '';
  const unpack = encoding === 'br' ? createBrotliDecompress() : /gzip|deflate/.test(encoding) && createUnzip();
  // A failure of either stream surfaces in the loop.
  const stream: Readable = unpack ? pipeline(response, unpack, () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new TooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
