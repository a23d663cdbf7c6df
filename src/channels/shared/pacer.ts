export interface PacerOptions {
  /**
   * Draws the current state. Resolves with `false` if there was nothing new to show, which costs
   * no turn of the pace, or with a number if the platform asked to wait that many milliseconds
   * before the state is drawn again.
   */
  draw(): Promise<boolean | number | undefined>;
  /** The least time from the end of one drawing to the start of the next. */
  intervalMs: number;
  /** A drawing that threw. It is not repeated until the next change. */
  onError(error: unknown): void;
}

export interface Pacer {
  changed(): void;
  /** A change that should not wait for the pace, such as the first words of an answer. */
  hurry(): void;
  /** Draws no more. Resolves once a drawing that is in flight has ended. */
  stop(): Promise<void>;
}

/**
 * Paces a live view: the first change is drawn at once, later ones are merged, and two drawings
 * are never in flight together. "At once" is after the current tick, so that a turn whose text
 * and end arrive together draws nothing.
 */
export function createPacer({ draw, intervalMs, onError }: PacerOptions): Pacer {
  let dirty = false;
  let urgent = false;
  let stopped = false;
  /** From scheduling a drawing until the rest after it is over. */
  let busy = false;
  let inFlight: Promise<void> | undefined;
  let rest: NodeJS.Timeout | undefined;
  /** The rest is our own pace and not a wait that the platform asked for. */
  let mayCutRest = false;

  async function drawThenRest(): Promise<void> {
    dirty = false;
    urgent = false;
    let outcome: boolean | number | undefined;
    try {
      outcome = await draw();
    } catch (error) {
      onError(error);
    }
    if (stopped) return;
    if (typeof outcome === 'number') dirty = true;
    else if (outcome === false || urgent) return wake();
    else mayCutRest = true;
    rest = setTimeout(wake, Math.max(intervalMs, typeof outcome === 'number' ? outcome : 0)).unref();
  }

  function wake(): void {
    clearTimeout(rest);
    mayCutRest = false;
    busy = dirty && !stopped;
    if (!busy) return;
    setImmediate(() => {
      if (!stopped) inFlight = drawThenRest();
    });
  }

  return {
    changed() {
      dirty = true;
      if (!busy) wake();
    },
    hurry() {
      dirty = true;
      urgent = true;
      if (!busy || mayCutRest) wake();
    },
    async stop() {
      stopped = true;
      clearTimeout(rest);
      await inFlight;
    },
  };
}
