/** Lets tests wait on events: every stand-in calls `changed`, and each `until` then looks again. */
const waiters = new Set<() => void>();

export function changed() {
  for (const look of [...waiters]) look();
}

/** Resolves with the first truthy result of `test`. The slow tick covers what no stand-in sees, such as files. */
export function until(test, what = String(test), timeoutMs = 60_000) {
  const timedOut = new Error(`Timed out waiting for: ${what}`);
  return new Promise<any>((resolve, reject) => {
    const settle = (how, value) => {
      clearTimeout(deadline);
      clearInterval(tick);
      waiters.delete(look);
      how(value);
    };
    const look = () => {
      try {
        const value = test();
        if (value) settle(resolve, value);
      } catch (error) {
        settle(reject, error);
      }
    };
    const deadline = setTimeout(() => settle(reject, timedOut), timeoutMs);
    const tick = setInterval(look, 50);
    waiters.add(look);
    look();
  });
}
