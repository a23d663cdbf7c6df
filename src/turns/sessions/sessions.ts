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
import { findProgram } from '../../state/programs.ts';
import type { BotCore } from '../bot-core.ts';
import { turnTexts } from '../texts.ts';
import type { Turn } from '../turn.ts';
import { Bindings } from './bindings.ts';
import { instructionsFor } from './instructions.ts';
import { LiveSession, type SessionSpec } from './live-session.ts';
import type { EnginePool } from './pool.ts';

/** While other turns run, a spare's start waits this long, so that it does not compete with their answers. */
const SPARE_DELAY_MS = 1000;

/** Which engine serves each of a bot's conversations, in which folder, and with which live session. */
export class Sessions {
  readonly bindings: Bindings;
  private readonly launches = new Map<string, { version: number; launch: Launch; key: string }>();
  private spareTimer?: NodeJS.Timeout;
  private stopped = false;

  constructor(
    private readonly bot: BotCore,
    private readonly pool: EnginePool,
  ) {
    this.bindings = new Bindings(bot.db);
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

  isInstalled(engine: EngineDefinition): boolean {
    const { command, env } = this.launchOf(engine);
    return findProgram(command, env) !== undefined;
  }

  engineOf(conversation?: Conversation): EngineDefinition {
    return this.engineNamed(conversation?.preferences.engine ?? this.bot.settings.config.engine);
  }

  /** The adapter itself, for what needs no session. It works with no hub too. */
  adapter(engine: EngineDefinition): Promise<Engine> {
    return this.pool.engine(engine);
  }

  launchOf(engine: EngineDefinition): Launch {
    return this.cachedLaunch(engine).launch;
  }

  folderOf(conversation?: Conversation): { cwd: string; trusted: boolean } {
    const { paths, access } = this.bot;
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
    return own.filter((session) => session.background && session.turn?.startedAt === undefined);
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
    let session = this.live(conversation);
    if (session?.spec.key !== spec.key) {
      void session?.close();
      const resume = this.bindings.get(conversation, spec.engine.name);
      const spare = resume ? undefined : this.ownSpare();
      const fits = spare?.spec.key === spec.key && spare.spec.instructions === spec.instructions;
      session = fits ? spare : this.open(spec, conversation);
    }
    session.conversation = conversation;
    if (holder) {
      const held = session;
      held.holder = holder;
      void holder.done.then(() => {
        if (held.holder === holder) held.holder = undefined;
      });
    }
    this.pool.touch(session);
    return session;
  }

  /** For asking the engine something outside a turn, such as its models. */
  ready(conversation: Conversation): Promise<EngineSession> {
    const live = this.live(conversation);
    return (live?.busy ? live : this.acquire(conversation)).ready;
  }

  /** Resolves once another program may resume the session. */
  async close(conversation: Conversation): Promise<void> {
    void this.live(conversation)?.close();
    await this.pool.vacated(this.bot, conversation.id);
  }

  afterTurn(turn: Turn, laneIsEmpty: boolean): void {
    const session = this.live(turn.conversation);
    if (session?.holder === turn) session.holder = undefined;
    if (turn.request.once && laneIsEmpty && !session?.busy) void session?.close();
    this.pool.makeRoom();
    if (this.ownSpare() || this.spareTimer) return;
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
    if (this.stopped) return;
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
    for (const session of this.pool.sessions) if (session.bot === this.bot) void session.close();
    await this.pool.vacated(this.bot);
  }

  private open(spec: SessionSpec, conversation?: Conversation): LiveSession {
    const { bot, pool } = this;
    if (!conversation?.preferences.workspace) mkdirSync(spec.cwd, { recursive: true });
    else if (!existsSync(spec.cwd)) throw new FarhandError('not_found', turnTexts[bot.locale].folderGone(spec.cwd));
    if (!conversation) return new LiveSession(bot, pool, spec);
    return new LiveSession(
      bot,
      pool,
      spec,
      this.bindings.get(conversation, spec.engine.name),
      pool.vacated(bot, conversation.id),
    );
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
    return { engine, launch, ...folder, extraServers, instructions, key: key + JSON.stringify([folder, extraServers]) };
  }
}
