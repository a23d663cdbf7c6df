import type { Fleet, Machine, MachineFacts } from '../../core/machine.ts';
import { Slots } from '../slots.ts';

/** One machine's cap on running turns, which is whatever it announces now. */
class MachineSlots extends Slots {
  running = 0;
  queued = 0;

  constructor(private readonly capacity: () => number) {
    super(Number.POSITIVE_INFINITY);
  }

  override get free(): boolean {
    return this.running < this.capacity();
  }

  override take(): void {
    this.running++;
  }

  override release(): void {
    this.running--;
    super.release();
  }

  override whenFree(wake: () => void): void {
    this.queued++;
    super.whenFree(() => {
      this.queued--;
      wake();
    });
  }
}

export type MachineLoad = MachineFacts & { running: number; queued: number; sessions: number };

/** The other machines as turns see them: who is there, how loaded, and who should get a new conversation. */
export class Machines {
  /** Whether it is known yet who is there. */
  known = false;
  private fleet?: Fleet;
  private connecting?: Promise<Fleet>;
  private readonly slots = new Map<string, MachineSlots>();

  constructor(
    private readonly load: () => Promise<Fleet>,
    private readonly sessionsOn: (name: string) => number,
  ) {}

  get problem(): string | undefined {
    return this.fleet?.problem;
  }

  /** The first call connects. Only the hub makes it. */
  async ready(): Promise<Fleet> {
    const fleet = await this.connect();
    await fleet.ready;
    this.known = true;
    return fleet;
  }

  async named(name: string): Promise<Machine> {
    return (await this.connect()).machine(name);
  }

  factsOf(name: string): MachineFacts | undefined {
    return this.fleet?.list().find((facts) => facts.name === name);
  }

  capacityOf(name: string): number {
    return this.factsOf(name)?.capacity ?? Number.POSITIVE_INFINITY;
  }

  slotsOf(name: string): MachineSlots {
    const slots = this.slots.get(name) ?? new MachineSlots(() => this.capacityOf(name));
    this.slots.set(name, slots);
    return slots;
  }

  list(): MachineLoad[] {
    return (this.fleet?.list() ?? []).map((facts) => {
      const { running, queued } = this.slotsOf(facts.name);
      return { ...facts, running, queued, sessions: this.sessionsOn(facts.name) };
    });
  }

  /** Those that take new conversations on this engine, the least loaded first. */
  fitting(engine: string): MachineLoad[] {
    const busy = ({ running, queued, capacity }: MachineLoad) => (running + queued) / capacity;
    return this.list()
      .filter(({ state, engines }) => state === 'online' && engines.includes(engine))
      .sort((a, b) => busy(a) - busy(b) || a.sessions / a.capacity - b.sessions / b.capacity);
  }

  async close(): Promise<void> {
    await (await this.connecting)?.close();
  }

  private connect(): Promise<Fleet> {
    this.connecting ??= this.load().then((fleet) => {
      this.fleet = fleet;
      return fleet;
    });
    return this.connecting;
  }
}
