import type { EngineEvent } from '../../core/engine-events.ts';
import type { Link } from './link.ts';
import { type Profile, recordOf } from './profile.ts';

/** Tracks whether an agent has background work, which the protocol does not report. */
export class BackgroundWork {
  private active = false;
  private checks = 0;

  constructor(
    private readonly profile: Profile,
    private readonly link: Link,
    private readonly emit: (event: EngineEvent) => void,
  ) {}

  /** Looks at the arguments of a tool call. */
  note(input: unknown): void {
    const flag = this.profile.background?.flag;
    if (flag && recordOf(input)[flag] === true) this.set(true);
  }

  /** Asks the agent whether any is left. The reply comes as text, which `takes` picks out. */
  check(): void {
    if (!this.active) return;
    const prompt = [{ type: 'text', text: this.profile.background?.command }];
    this.checks++;
    void this.link.agent
      .request('session/prompt', { sessionId: this.link.id, prompt })
      .catch(() => {})
      .finally(() => this.checks--);
  }

  takes(text: string): boolean {
    const { background } = this.profile;
    if (this.checks === 0 || !background?.reply.test(text)) return false;
    if (background.none.test(text)) this.clear();
    return true;
  }

  clear(): void {
    this.set(false);
  }

  private set(active: boolean): void {
    if (active !== this.active) this.emit({ type: 'background', active });
    this.active = active;
  }
}
