import { redact } from '../../core/secrets.ts';
import { VERSION } from '../../core/version.ts';
import type { Backend } from '../backend.ts';

/** What both generations of the protocol share. This folder alone imports the MCP SDKs. */

export const SERVER_INFO = { name: 'farhand', version: VERSION };

export const SERVER_OPTIONS = {
  capabilities: { tools: {}, resources: { subscribe: true } },
  // The server asks clients for nothing that would need it, and the default one compiles a library per session.
  jsonSchemaValidator: {
    getValidator(): never {
      throw new Error('farhand sends no elicitations');
    },
  },
};

interface CallParams {
  name: string;
  arguments?: unknown;
  _meta?: { progressToken?: string | number };
}

interface Progress {
  method: 'notifications/progress';
  params: { progressToken: string | number; progress: number; message: string };
}

export async function callTool(
  backend: Backend,
  params: CallParams,
  signal: AbortSignal,
  notify: (notification: Progress) => Promise<void>,
) {
  const progressToken = params._meta?.progressToken;
  let step = 0;
  const progress = (message: string) => {
    if (progressToken === undefined) return;
    // A client that has gone needs no progress.
    notify({ method: 'notifications/progress', params: { progressToken, progress: ++step, message } }).catch(() => {});
  };
  const outcome = await backend.callTool(params.name, params.arguments, { signal, progress });
  const structuredContent = 'error' in outcome ? outcome : outcome.result;
  const text = 'error' in outcome ? outcome.error.message : JSON.stringify(structuredContent);
  return {
    content: [{ type: 'text' as const, text }],
    structuredContent,
    ...('error' in outcome && { isError: true }),
  };
}

const RESOURCE_NOT_FOUND = -32002;

export async function readResource(backend: Backend, uri: string) {
  const resource = await backend.readResource(uri);
  if (!resource) throw Object.assign(new Error(`No resource has the URI ${uri}.`), { code: RESOURCE_NOT_FOUND });
  return { contents: [{ uri, mimeType: 'application/json', text: redact(JSON.stringify(resource)) }] };
}
