/** The hub-wide cap on running turns. */
export class Slots {
  private taken = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly limit: number) {}

  get free(): boolean {
    return this.taken < this.limit;
  }

  get idle(): boolean {
    return this.taken === 0;
  }

  /** Never waits: a turn that comes back from waiting for a person or a peer goes on at once. */
  take(): void {
    this.taken++;
  }

  release(): void {
    this.taken--;
    for (const wake of this.waiting) {
      if (!this.free) return;
      this.waiting.delete(wake);
      wake();
    }
  }

  /** Calls back once, in order of asking, when a slot is free. */
  whenFree(wake: () => void): void {
    this.waiting.add(wake);
  }
}
