import { randomBytes } from 'node:crypto';
import { FarhandError } from '../core/errors.ts';
import { HOUR, MINUTE, unlessAborted, within } from '../core/timing.ts';
import type { CallOptions, ToolResult } from './backend.ts';

/** What most MCP clients allow one call. */
export const DEFAULT_LIMIT_MS = 60_000;
const HEARTBEAT_MS = 10_000;
/** A call that nobody has waited for this long is cancelled: an open question would take the person's next message. */
const ABANDONED_MS = 5 * MINUTE;

/** Whose call it is, and how long that caller lets one take. */
export interface Patience {
  owner: string;
  limitMs: number;
}

interface LongCall {
  owner: string;
  abort: AbortController;
  result: Promise<ToolResult>;
  status: string;
  report?: (message: string) => void;
  abandonment?: NodeJS.Timeout;
}

/** Keeps a call alive past its caller's time limit, by handing back a handle for the `wait` tool just before it. */
export class LongCalls {
  private readonly parked = new Map<string, LongCall>();

  run(
    patience: Patience,
    options: CallOptions,
    work: (options: CallOptions) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const abort = new AbortController();
    const call = { owner: patience.owner, abort, status: 'Still working', report: options.progress } as LongCall;
    const progress = (message: string) => {
      call.status = message;
      call.report?.(message);
    };
    call.result = work({ signal: abort.signal, progress });
    return this.attend(call, patience, options);
  }

  resume(handle: string, patience: Patience, options: CallOptions): Promise<ToolResult> {
    const call = this.parked.get(handle);
    if (call?.owner !== patience.owner) {
      const advice = 'Handles last an hour after their call ends, and not across a restart.';
      throw new FarhandError('not_found', `No call has the handle "${handle}". ${advice}`);
    }
    return this.attend(call, patience, options, handle);
  }

  private async attend(
    call: LongCall,
    { limitMs }: Patience,
    { signal, progress }: CallOptions,
    handle?: string,
  ): Promise<ToolResult> {
    const heartbeat = setInterval(() => progress(call.status), HEARTBEAT_MS);
    call.report = progress;
    clearTimeout(call.abandonment);
    try {
      const result = await within(limitMs - Math.min(5000, limitMs / 10), unlessAborted(signal, call.result));
      if (result) return result;
      const abandon = () =>
        call.abort.abort(new FarhandError('cancelled', 'Nobody waited for the call for five minutes.'));
      call.abandonment = setTimeout(abandon, ABANDONED_MS).unref();
      const next = 'Not finished yet. Call the wait tool with this handle now.';
      return { status: 'pending', handle: handle ?? this.park(call), next };
    } finally {
      // Only an abort during the call counts: some clients cancel every call after it has returned.
      if (signal.aborted) call.abort.abort(new FarhandError('cancelled', 'The caller cancelled the call.'));
      clearInterval(heartbeat);
      call.report = undefined;
    }
  }

  private park(call: LongCall): string {
    const handle = `w_${randomBytes(9).toString('base64url')}`;
    const forgetLater = () => {
      clearTimeout(call.abandonment);
      setTimeout(() => this.parked.delete(handle), HOUR).unref();
    };
    this.parked.set(handle, call);
    call.result.then(forgetLater, forgetLater);
    return handle;
  }
}
