import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import {
  ENGINE_MARK,
  type Engine,
  type EngineDefinition,
  type EngineSession,
  type Launch,
  type McpServer,
  type TurnSettings,
} from '../../core/engine.ts';
import type { EngineFailure } from '../../core/engine-events.ts';
import { FarhandError } from '../../core/errors.ts';
import { DEFAULT_ENGINE_SETTINGS, type EngineSettings } from '../../state/config.ts';
import type { Conversation } from '../../state/conversations.ts';
import { botPaths } from '../../state/paths.ts';
import { findProgram } from '../../state/programs.ts';
import type { BotCore } from '../bot-core.ts';
import { turnTexts } from '../texts.ts';
import type { Turn } from '../turn.ts';
import { Bindings } from './bindings.ts';
import { instructionsFor } from './instructions.ts';
import type { KeptSession } from './kept.ts';
import { LiveSession, type SessionSpec } from './live-session.ts';
import { Placement } from './placement.ts';
import type { EnginePool } from './pool.ts';
import { machineTexts } from './texts.ts';

/** While other turns run, a spare's start waits this long, so that it does not compete with their answers. */
const SPARE_DELAY_MS = 1000;

/** Which engine serves each of a bot's conversations, in which folder, and with which live session. */
export class Sessions {
  readonly bindings: Bindings;
  readonly placement: Placement;
  private readonly launches = new Map<string, { version: number; launch: Launch; key: string }>();
  private spareTimer?: NodeJS.Timeout;
  private stopped = false;

  constructor(
    private readonly bot: BotCore,
    private readonly pool: EnginePool,
  ) {
    this.bindings = new Bindings(bot.db);
    this.placement = new Placement(bot, pool.machines);
  }

  /** Every engine that this bot could pick, those that are off included. */
  engines(): EngineDefinition[] {
    const { builtIn, custom } = this.pool.options.catalog;
    const own = Object.entries(this.bot.settings.config.engines).filter(
      ([name]) => !builtIn.some((engine) => engine.name === name),
    );
    return [...builtIn, ...own.map(([name, settings]) => custom(name, settings))];
  }

  /** Throws if there is no such engine, or if it is off. */
  engineNamed(name: string): EngineDefinition {
    const t = turnTexts[this.bot.locale];
    const engines = this.engines();
    const engine = engines.find((candidate) => candidate.name === name);
    if (!engine)
      throw new FarhandError('not_found', t.unknownEngine(name, engines.map((known) => known.name).join(', ')));
    if (!this.isEnabled(engine)) throw new FarhandError('not_configured', t.engineOff(name, engine.optIn ?? '').trim());
    return engine;
  }

  isEnabled(engine: EngineDefinition): boolean {
    return this.settingsOf(engine).enabled ?? !engine.optIn;
  }

  /** On the conversation's machine; with no conversation, on any. */
  isInstalled(engine: EngineDefinition, conversation?: Conversation): boolean {
    const machine = this.placement.nameOf(conversation);
    const offering = this.pool.machines?.list().filter(({ engines }) => engines.includes(engine.name)) ?? [];
    if (machine) return offering.some(({ name }) => name === machine);
    return this.isInstalledHere(engine) || (!conversation && offering.length > 0);
  }

  isInstalledHere(engine: EngineDefinition): boolean {
    const { command, env } = this.launchOf(engine);
    return findProgram(command, env) !== undefined;
  }

  engineOf(conversation?: Conversation): EngineDefinition {
    return this.engineNamed(conversation?.preferences.engine ?? this.bot.settings.config.engine);
  }

  /** The adapter itself, for what needs no session. It works with no hub too. */
  adapter(engine: EngineDefinition, conversation?: Conversation): Promise<Engine> {
    return this.pool.engine(engine, this.placement.nameOf(conversation));
  }

  launchOf(engine: EngineDefinition): Launch {
    return this.cachedLaunch(engine).launch;
  }

  folderOf(conversation?: Conversation): { cwd: string; trusted: boolean } {
    const { name, access } = this.bot;
    const machine = this.placement.nameOf(conversation);
    // Every machine lays its home out alike. One that has not been heard of yet can only be named.
    const paths = machine
      ? botPaths(this.pool.machines?.factsOf(machine)?.home ?? `${machine}:`, name)
      : this.bot.paths;
    const chosen = conversation?.preferences.workspace;
    if (chosen) return { cwd: chosen, trusted: true };
    const person = conversation?.place.private && { channel: conversation.channel, id: conversation.place.chat };
    if (!person || access.roleOf(person) === 'owner') return { cwd: paths.workspace, trusted: true };
    return {
      cwd: join(paths.userWorkspaces, `${person.channel}-${person.id}`.replace(/[^\w-]/g, '_')),
      trusted: false,
    };
  }

  /** The model, effort and speed that hold for a conversation. */
  tuningOf(conversation: Conversation, engine: EngineDefinition): Pick<TurnSettings, 'model' | 'effort' | 'fast'> {
    const { model, effort } = this.settingsOf(engine);
    return { model, effort, ...conversation.preferences.tuning?.[engine.name] };
  }

  turnSettings(turn: Turn, engine: EngineDefinition): TurnSettings {
    const { bot } = this;
    const mode = bot.policy.modeOf(turn.caller);
    // Under `auto` a sandboxing engine does not ask, and then no rule could deny.
    const mustAsk = mode === 'auto' && bot.policy.rules.list(turn.conversation).some(({ effect }) => effect === 'deny');
    return {
      instructions: instructionsFor(bot, engine),
      mode: mustAsk ? 'ask' : mode,
      ...this.tuningOf(turn.conversation, engine),
    };
  }

  live(conversation: Conversation): LiveSession | undefined {
    return this.pool.sessions.find(
      (session) => session.bot === this.bot && session.conversation?.id === conversation.id,
    );
  }

  /** The sessions in a conversation's place that do background work while no turn of theirs runs. */
  working({ anchor }: Conversation): LiveSession[] {
    const own = this.pool.sessions.filter(
      (session) => session.bot === this.bot && session.conversation?.anchor === anchor,
    );
    return own.filter(({ background, turn }) => background && (turn?.startedAt === undefined || turn.windingDown));
  }

  /** Whether a prompt could go to an engine at once. */
  isWarm(conversation: Conversation): boolean {
    const live = this.live(conversation);
    if (live) return !!live.engineSession && !live.busy;
    return !conversation.preferences.workspace && !!this.ownSpare()?.engineSession && !this.hasBinding(conversation);
  }

  /** The conversation's session: the live one if it still fits, else a spare, else a new or resumed one. */
  acquire(conversation: Conversation, holder?: Turn): LiveSession {
    this.bot.requireHub();
    const spec = this.specOf(conversation);
    const { machines } = this.pool;
    if (machines && !conversation.preferences.machine) {
      const problem = [machineTexts[this.bot.locale].nowhere(spec.engine.title), machines.problem];
      throw new FarhandError('unavailable', problem.filter(Boolean).join('\n'));
    }
    let session = this.live(conversation);
    if (session?.spec.key !== spec.key) {
      void session?.close();
      const resume = this.bindings.get(conversation, spec.engine.name);
      const spare = resume ? undefined : this.ownSpare();
      const fits = spare?.spec.key === spec.key && spare.spec.instructions === spec.instructions;
      session = fits ? spare : this.open(spec, conversation);
    }
    return this.claim(session, conversation, holder);
  }

  /** Goes on with a session that outlived the last hub, or gives undefined if its engine is no longer known. */
  takeUp(kept: KeptSession, conversation: Conversation, holder?: Turn): LiveSession | undefined {
    const engine = this.engines().find(({ name }) => name === kept.engine);
    if (!engine) return undefined;
    const { machine, cwd, key } = kept;
    const unused = { launch: this.launchOf(engine), trusted: false, extraServers: {}, instructions: '' };
    const session = new LiveSession(this.bot, this.pool, { engine, machine, cwd, key, ...unused }, { kept });
    return this.claim(session, conversation, holder);
  }

  /** Whether the turn goes on without this hub, for the next one to take up. */
  leave(turn: Turn): boolean {
    const session = this.live(turn.conversation);
    return session?.turn === turn && session.leave();
  }

  /** For asking the engine something outside a turn, such as its models. */
  async ready(where: Conversation): Promise<EngineSession> {
    const conversation = this.pool.machines ? await this.placement.placed(where) : where;
    const live = this.live(conversation);
    return (live?.busy ? live : this.acquire(conversation)).ready;
  }

  /** Resolves once another program may resume the session. */
  async close(conversation: Conversation): Promise<void> {
    void this.live(conversation)?.close(true);
    await this.pool.vacated(this.bot, conversation.id);
  }

  afterTurn(turn: Turn, laneIsEmpty: boolean): void {
    const session = this.live(turn.conversation);
    if (session?.holder === turn) session.holder = undefined;
    if (turn.request.once && laneIsEmpty && !session?.busy) void session?.close();
    this.pool.makeRoom(this.placement.nameOf(turn.conversation));
    if (this.pool.machines || this.ownSpare() || this.spareTimer) return;
    const start = () => {
      this.spareTimer = undefined;
      this.startSpare();
    };
    this.spareTimer = setTimeout(start, this.pool.options.slots.idle ? 20 : SPARE_DELAY_MS).unref();
  }

  afterFailure(conversation: Conversation, engine: EngineDefinition, { kind }: EngineFailure): void {
    if (kind !== 'session' && kind !== 'login') return;
    // A process reads its credentials as it starts, so one that is running would miss a new login.
    void this.live(conversation)?.close();
    if (kind === 'login') void this.ownSpare()?.close();
    else this.bindings.forget(conversation, engine.name);
  }

  /** Opens a session for the next new conversation, if the hub has room for one. It replaces one that no longer fits. */
  startSpare(): void {
    const { pool } = this;
    const { spares, maxEngines } = pool.options.limits;
    // With other machines, a new conversation is not expected here.
    if (this.stopped || pool.machines) return;
    let spec: SessionSpec;
    try {
      spec = this.specOf();
    } catch {
      return; // The next turn tells the person what is wrong.
    }
    const spare = this.ownSpare();
    if (spare?.spec.key === spec.key && spare.spec.instructions === spec.instructions) return;
    void spare?.close();
    if (spec.engine.abilities.spare && pool.spares.length < spares && pool.sessions.length < maxEngines)
      this.open(spec);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    for (const session of this.pool.sessions) if (session.bot === this.bot && !session.leave()) void session.close();
    await this.pool.vacated(this.bot);
  }

  private claim(session: LiveSession, conversation: Conversation, holder?: Turn): LiveSession {
    session.conversation = conversation;
    if (holder) {
      session.holder = holder;
      void holder.done.then(() => {
        if (session.holder === holder) session.holder = undefined;
      });
    }
    this.pool.touch(session);
    return session;
  }

  private open(spec: SessionSpec, conversation?: Conversation): LiveSession {
    const { bot, pool } = this;
    // Another machine sees to its own folders.
    if (!spec.machine) {
      if (!conversation?.preferences.workspace) mkdirSync(spec.cwd, { recursive: true });
      else if (!existsSync(spec.cwd)) throw new FarhandError('not_found', turnTexts[bot.locale].folderGone(spec.cwd));
    }
    if (!conversation) return new LiveSession(bot, pool, spec);
    return new LiveSession(bot, pool, spec, {
      resume: this.bindings.get(conversation, spec.engine.name),
      predecessor: pool.vacated(bot, conversation.id),
    });
  }

  private ownSpare(): LiveSession | undefined {
    return this.pool.spares.find((spare) => spare.bot === this.bot);
  }

  private hasBinding(conversation: Conversation): boolean {
    return !!this.bindings.get(conversation, conversation.preferences.engine ?? this.bot.settings.config.engine);
  }

  private settingsOf(engine: EngineDefinition): EngineSettings {
    return this.bot.settings.config.engines[engine.name] ?? DEFAULT_ENGINE_SETTINGS;
  }

  private cachedLaunch(engine: EngineDefinition): { launch: Launch; key: string } {
    const { version, rules } = this.bot.settings;
    const cached = this.launches.get(engine.name);
    if (cached?.version === version) return cached;
    const { command = engine.command, args, env: configured } = this.settingsOf(engine);
    const inherited = Object.entries(process.env).filter(([name]) => !rules.secrets.includes(name));
    const env = { ...(Object.fromEntries(inherited) as Record<string, string>), ...configured, [ENGINE_MARK]: '1' };
    const entry = {
      version,
      launch: { command, args, env },
      key: JSON.stringify([engine.name, command, args, configured]),
    };
    this.launches.set(engine.name, entry);
    return entry;
  }

  private specOf(conversation?: Conversation): SessionSpec {
    const engine = this.engineOf(conversation);
    const { launch, key } = this.cachedLaunch(engine);
    const folder = this.folderOf(conversation);
    const extraServers: Record<string, McpServer> = {};
    for (const [name, { enabled, ...server }] of Object.entries(this.bot.settings.config.mcpServers)) {
      if (name !== 'farhand' && (conversation?.preferences.servers?.[name] ?? enabled)) extraServers[name] = server;
    }
    const instructions = instructionsFor(this.bot, engine);
    const machine = this.placement.nameOf(conversation);
    // Another machine has its own launch and servers, and this key is then stored: it holds names alone.
    const fit = machine
      ? JSON.stringify([machine, engine.name, folder, Object.keys(extraServers)])
      : key + JSON.stringify([folder, extraServers]);
    return { engine, machine, launch, ...folder, extraServers, instructions, key: fit };
  }
}
