import type { Engine, EngineDefinition, EnginePorts } from '../../core/engine.ts';
import type { Fleet } from '../../core/machine.ts';
import { MINUTE } from '../../core/timing.ts';
import type { HubConfig } from '../../state/config.ts';
import type { BotCore } from '../bot-core.ts';
import type { Slots } from '../slots.ts';
import type { LiveSession } from './live-session.ts';
import { Machines } from './machines.ts';

export interface EngineCatalog {
  builtIn: EngineDefinition[];
  /** For a name that only the config knows. */
  custom(name: string, options: { mcp: boolean }): EngineDefinition;
}

export interface PoolOptions {
  catalog: EngineCatalog;
  limits: Pick<HubConfig, 'maxEngines' | 'spares' | 'idleMinutes'>;
  slots: Slots;
  /** Resolves once engines may start. */
  ports(): Promise<EnginePorts>;
  mcpUrl(): Promise<string>;
  /** Connects to the other machines, if the hub is set up for any. */
  fleet?(): Promise<Fleet>;
}

/** The hub's live engine sessions: their cap, their idle time and their tokens. */
export class EnginePool {
  readonly machines?: Machines;
  private readonly engines = new Map<string, Promise<Engine>>();
  /** By the token's hash, which is all that is known of a session that was taken up. */
  private readonly byToken = new Map<string, LiveSession>();
  private readonly idleTimers = new Map<LiveSession, NodeJS.Timeout>();
  private readonly leaving = new Map<LiveSession, Promise<void>>();

  constructor(readonly options: PoolOptions) {
    this.machines = options.fleet && new Machines(options.fleet, (name) => this.sessionsOn(name).length);
  }

  get sessions(): LiveSession[] {
    return [...this.byToken.values()];
  }

  get spares(): LiveSession[] {
    return this.sessions.filter((session) => !session.conversation);
  }

  engine(definition: EngineDefinition, machine?: string): Promise<Engine> {
    if (machine && this.machines)
      return this.machines.ready().then((fleet) => fleet.machine(machine).engine(definition.name));
    const engine = this.engines.get(definition.name) ?? this.options.ports().then((ports) => definition.load(ports));
    this.engines.set(definition.name, engine);
    return engine;
  }

  mcpUrl(): Promise<string> {
    return this.options.mcpUrl();
  }

  sessionOf(tokenHash: string): LiveSession | undefined {
    return this.byToken.get(tokenHash);
  }

  add(session: LiveSession): void {
    this.makeRoom(session.spec.machine, 1);
    this.byToken.set(session.tokenHash, session);
  }

  remove(session: LiveSession): void {
    clearTimeout(this.idleTimers.get(session));
    this.idleTimers.delete(session);
    this.byToken.delete(session.tokenHash);
  }

  closing(session: LiveSession, gone: Promise<void>): void {
    this.leaving.set(session, gone);
    void gone.then(() => this.leaving.delete(session));
  }

  /** Resolves once no earlier process of this conversation could still be writing its session. */
  async vacated(bot: BotCore, conversation?: number): Promise<void> {
    const own = [...this.leaving].filter(
      ([session]) => session.bot === bot && (!conversation || session.conversation?.id === conversation),
    );
    await Promise.all(own.map(([, gone]) => gone));
  }

  /** The session was just used: its idle time starts over. */
  touch(session: LiveSession): void {
    if (session.signal.aborted) return;
    session.lastUsed = Date.now();
    const expire = () => (session.busy ? this.touch(session) : void session.close());
    const timer =
      this.idleTimers.get(session)?.refresh() ?? setTimeout(expire, this.options.limits.idleMinutes * MINUTE).unref();
    this.idleTimers.set(session, timer);
  }

  /** Closes a machine's longest idle sessions until `room` more would fit, as far as any are idle. */
  makeRoom(machine?: string, room = 0): void {
    const limit = ((machine && this.machines?.capacityOf(machine)) || this.options.limits.maxEngines) - room;
    if (this.byToken.size <= limit) return;
    const there = this.sessionsOn(machine);
    if (there.length <= limit) return;
    const idle = there.filter((session) => !session.busy).sort((a, b) => a.lastUsed - b.lastUsed);
    for (const session of idle.slice(0, there.length - limit)) void session.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.sessions.map((session) => session.close()), ...this.leaving.values()]);
    await Promise.allSettled([...this.engines.values()].map(async (engine) => (await engine).close()));
    await this.machines?.close();
  }

  private sessionsOn(machine?: string): LiveSession[] {
    return this.sessions.filter((session) => session.spec.machine === machine);
  }
}
