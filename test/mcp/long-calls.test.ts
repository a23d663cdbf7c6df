import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { deferred } from '../../src/core/timing.ts';
import { LongCalls } from '../../src/mcp/long-calls.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const patience = { owner: 'a', limitMs: 60_000 };

test('a slow call sends progress, returns a handle before the limit, and outlives that call’s cancellation', async () => {
  const calls = new LongCalls();
  const result = deferred<any>();
  const first = new AbortController();
  const progress = vi.fn();
  let workSignal;
  const call = calls.run(patience, { signal: first.signal, progress }, ({ signal }) => {
    workSignal = signal;
    return result.promise;
  });
  await vi.advanceTimersByTimeAsync(56_000);
  const { status, handle } = await call;
  first.abort();
  expect([status, progress.mock.calls.length, workSignal.aborted]).toEqual(['pending', 5, false]);

  const options = { signal: new AbortController().signal, progress };
  expect(() => calls.resume(handle, { ...patience, owner: 'b' }, options)).toThrow('No call has the handle');
  const stillPending = calls.resume(handle, patience, options);
  await vi.advanceTimersByTimeAsync(56_000);
  expect(await stillPending).toMatchObject({ status: 'pending', handle });
  result.resolve({ answer: 42 });
  expect(await calls.resume(handle, patience, options)).toEqual({ answer: 42 });
});

test('a call that nobody comes back for is cancelled', async () => {
  let workSignal;
  const call = new LongCalls().run(patience, { signal: new AbortController().signal, progress() {} }, ({ signal }) => {
    workSignal = signal;
    return new Promise(() => {});
  });
  await vi.advanceTimersByTimeAsync(5 * 60_000);
  expect([(await call).status, workSignal.aborted]).toEqual(['pending', false]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(workSignal.aborted).toBe(true);
});
