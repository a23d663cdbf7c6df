import { type ErrorCode, FarhandError, messageOf } from '../core/errors.ts';
import { redact } from '../core/secrets.ts';

/** What a transport serves: one bot's tools as one caller sees them. Everything in it is plain JSON. */
export interface Backend {
  listTools(): Promise<ToolListing[]>;
  /** Never rejects: a failure is an outcome. */
  callTool(name: string, input: unknown, options: CallOptions): Promise<ToolOutcome>;
  listResources(cursor?: string): Promise<ResourcePage>;
  /** Undefined if there is no such resource. */
  readResource(uri: string): Promise<object | undefined>;
  /** Reports the URI of each resource that changes, until the signal aborts. */
  watchResources(changed: (uri: string) => void, signal: AbortSignal): void;
}

export interface ToolListing {
  name: string;
  description: string;
  inputSchema: { type: 'object'; properties?: Record<string, object>; required?: string[] };
  annotations: { readOnlyHint?: boolean; destructiveHint?: boolean; openWorldHint: boolean };
}

export interface CallOptions {
  signal: AbortSignal;
  progress(message: string): void;
}

export type ToolResult = Record<string, unknown>;
export type ToolFailure = { code: ErrorCode; message: string; retry: boolean };
export type ToolOutcome = { result: ToolResult } | { error: ToolFailure };

export interface ResourcePage {
  resources: { uri: string; name: string }[];
  nextCursor?: string;
}

export function failureOf(error: unknown): ToolFailure {
  const message = redact(messageOf(error));
  if (error instanceof FarhandError) return { code: error.code, message, retry: error.retry };
  if (error instanceof Error && error.name === 'AbortError') return { code: 'cancelled', message, retry: false };
  return { code: 'failed', message, retry: false };
}

export const outcomeOf = (work: Promise<ToolResult>): Promise<ToolOutcome> =>
  work.then(
    (result) => ({ result }),
    (error) => ({ error: failureOf(error) }),
  );
