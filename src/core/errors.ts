export type ErrorCode =
  | 'invalid_input'
  | 'not_found'
  | 'conflict'
  | 'forbidden'
  | 'denied'
  | 'unsupported'
  | 'not_configured'
  | 'unavailable'
  | 'over_limit'
  | 'timeout'
  | 'cancelled'
  | 'failed';

const WORTH_RETRYING: ReadonlySet<ErrorCode> = new Set(['unavailable', 'timeout']);

/** An expected failure. Its message is shown as it is, so it says what went wrong and what to do next. */
export class FarhandError extends Error {
  readonly retry: boolean;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options: { retry?: boolean } = {},
  ) {
    super(message);
    this.retry = options.retry ?? WORTH_RETRYING.has(code);
  }
}

/** Only the message: SDK errors carry tokens in their other fields. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a Node or SQLite error, such as `ENOENT`. */
export const systemCodeOf = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error ? String(error.code) : undefined;
