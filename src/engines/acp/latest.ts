/** Lets code wait for something that an agent's next updates should bring, though it may never come. */
export class Latest {
  private readonly waiters = new Set<() => void>();

  changed(): void {
    for (const look of [...this.waiters]) look();
  }

  async until(holds: () => unknown, atMostMs: number): Promise<void> {
    if (holds()) return;
    await new Promise<void>((resolve) => {
      const done = () => {
        clearTimeout(deadline);
        this.waiters.delete(look);
        resolve();
      };
      const look = () => holds() && done();
      const deadline = setTimeout(done, atMostMs);
      this.waiters.add(look);
    });
  }
}
