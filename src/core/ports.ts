/** Small services that the hub hands to channels and engines, which cannot import `state`. */

export type LogFields = Record<string, string | number | boolean | undefined>;

/** Writes one redacted JSON line per call. Pass `messageOf(error)`, never an SDK's error object. */
export interface Logger {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  child(fields: LogFields): Logger;
}

/** JSON values that survive a restart. Synchronous, and private to whoever was handed it. */
export interface KeyValueStore {
  get<Value>(key: string): Value | undefined;
  set(key: string, value: unknown): void;
  delete(key: string): void;
  /** Entries under a prefix in key order; with `last`, only that many of those that sort before `before`. */
  list<Value>(prefix: string, page?: { last: number; before?: string }): { key: string; value: Value }[];
}

/** One line of `farhand doctor`. */
export interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  /** What to do about a warning or a failure. */
  fix?: string;
}
