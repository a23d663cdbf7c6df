import { randomUUID } from 'node:crypto';
import type {
  Catalog,
  EnginePorts,
  EngineReply,
  EngineSession,
  Goal,
  Prompt,
  SessionOptions,
  TurnSettings,
  Work,
} from '../../core/engine.ts';
import { EngineError, type EngineEvent, type EngineFailure } from '../../core/engine-events.ts';
import { redact } from '../../core/secrets.ts';
import { OpenAsks } from '../process/asks.ts';
import { Briefing } from '../process/briefing.ts';
import { failureOf } from '../process/requests.ts';
import { endOf, markStopped, type TurnState } from '../process/turn-end.ts';
import { catalogOf } from './catalog.ts';
import { Connection } from './connection.ts';
import type { Frame, Initialized, ResultFrame } from './frames.ts';
import { GoalRecord } from './goal.ts';
import { commandInput, promptInput, workInput } from './input.ts';
import { serversFor } from './launch.ts';
import { Narrator } from './narrator.ts';

/** A session that has had no prompt for this long after opening is a spare. */
const SPARE_AFTER_MS = 50;

interface Turn extends TurnState {
  /** The inputs that no result has covered yet, and whether Claude Code has begun each. */
  inputs: Map<string, boolean>;
  /** Claude Code has finished it, and only cleaning up is left. */
  over?: boolean;
}

export class ClaudeSession implements EngineSession {
  private readonly connection: Connection;
  private readonly asks: OpenAsks;
  private readonly narrator: Narrator;
  private readonly briefing: Briefing;
  private readonly goals: GoalRecord;
  private offer: Initialized = { commands: [], models: [] };
  private id?: string;
  private opened = false;
  private gone?: EngineFailure;
  private turn?: Turn;
  private applied: Pick<TurnSettings, 'model' | 'effort' | 'fast'> = {};
  private fastUnconfirmed = false;
  private tasks: string[] = [];
  /** Set while a stop is being carried out. The next turn waits for it. */
  private stopping?: Promise<unknown>;
  private warmUp?: NodeJS.Timeout;

  constructor(
    private readonly options: SessionOptions,
    ports: EnginePorts,
    private readonly emit: (event: EngineEvent) => void,
    onGone: () => void,
  ) {
    this.asks = new OpenAsks(emit);
    this.narrator = new Narrator(emit);
    this.briefing = new Briefing(ports.store, options.instructions, options.resume?.id);
    this.goals = new GoalRecord(ports.store, options.resume?.id);
    const onExit = (failure: EngineFailure) => {
      onGone();
      this.exited(failure);
    };
    this.connection = new Connection(options, ports, this.asks, (frame) => this.hear(frame), onExit);
  }

  async start(toolTimeoutMs: number): Promise<void> {
    const { connection, options } = this;
    const hooks = { PreToolUse: [{ hookCallbackIds: ['before-tool'] }] };
    try {
      const [offer, { errors }] = await Promise.all([
        connection.control<Initialized>('initialize', { appendSystemPrompt: options.instructions, hooks }),
        connection.control<{ errors: object }>('mcp_set_servers', { servers: serversFor(options, toolTimeoutMs) }),
      ]);
      this.offer = offer;
      for (const [name, error] of Object.entries(errors)) {
        this.emit({ type: 'notice', text: redact(`The MCP server ${name} did not connect: ${error}`) });
      }
      await this.pauseGoal();
      if (this.gone) throw new EngineError(this.gone);
    } catch (error) {
      await connection.child.close();
      const failure = failureOf(error);
      const lost = options.resume && failure.kind === 'crashed' && /conversation|session/i.test(failure.detail);
      throw new EngineError(lost ? { ...failure, kind: 'session' } : failure);
    }
    this.opened = true;
    // Measuring the context builds the system prompt and the tool list, which the first turn then finds ready.
    this.warmUp = setTimeout(() => this.context().catch(() => {}), SPARE_AFTER_MS);
  }

  run(work: Work, settings: TurnSettings): void {
    clearTimeout(this.warmUp);
    // An unprompted turn that crossed with this one becomes part of it.
    if (this.turn) this.end(this.turn);
    const uuid = randomUUID();
    const turn: Turn = { inputs: new Map([[uuid, false]]) };
    this.turn = turn;
    const begin = async () => {
      // With nothing to wait for, the prompt is written before `run` returns.
      if (this.stopping) await this.stopping;
      if (this.gone) throw new EngineError(this.gone);
      const { model, effort, fast } = this.applied;
      if (settings.model !== model || settings.effort !== effort || settings.fast !== fast) await this.apply(settings);
      if (turn.stopped) return this.finish(turn);
      const input = workInput(work, this.offer.commands, () => this.briefing.noteFor(settings.instructions));
      this.connection.say(uuid, input);
      if (work.kind === 'goal') this.goals.set({ objective: work.objective, status: 'active' });
    };
    begin().catch((error) => {
      turn.failure = failureOf(error);
      this.finish(turn);
    });
  }

  respond(id: string, reply: EngineReply): void {
    this.asks.respond(id, reply);
  }

  /** The prompt joins the turn at its next tool result. With none left, it is answered next, within the same turn. */
  async steer(prompt: Prompt): Promise<boolean> {
    const { turn } = this;
    if (!turn || turn.over || turn.stopped || this.narrator.answered) return false;
    const input = promptInput(prompt, this.offer.commands);
    const uuid = randomUUID();
    turn.inputs.set(uuid, false);
    this.connection.say(uuid, input);
    return true;
  }

  interrupt(): void {
    const { connection, turn } = this;
    const asked = [
      connection.control('interrupt', { cancel_queued: true }),
      // A task that is merely killed would wake the model with the news.
      ...this.tasks.map((id) => connection.control('stop_task', { task_id: id })),
    ];
    const stopping = Promise.allSettled([this.stopping, ...asked]).then(async () => {
      await connection.child.endCommands();
      if (this.stopping === stopping) this.stopping = undefined;
    });
    this.stopping = stopping;
    if (turn) markStopped(turn, connection.child);
  }

  async catalog(): Promise<Catalog> {
    return catalogOf(this.offer);
  }

  async context() {
    type Reply = { totalTokens: number; maxTokens: number };
    const { totalTokens, maxTokens } = await this.connection.control<Reply>('get_context_usage', { detail: 'summary' });
    return { usedTokens: totalTokens, maxTokens };
  }

  async goal(operation: 'status' | 'clear'): Promise<Goal | undefined> {
    const { current, isLive } = this.goals;
    if (operation === 'status') return current;
    // A goal is one long turn, and stopping that turn takes the goal off.
    this.goals.set(current && isLive ? { ...current, status: 'clearing' } : undefined);
    if (isLive) this.interrupt();
    return undefined;
  }

  close(): Promise<void> {
    if (this.turn) this.turn.stopped = true;
    return this.connection.child.close();
  }

  private async apply({ model, effort, fast }: TurnSettings): Promise<void> {
    const { connection, applied } = this;
    if (model !== applied.model) await connection.control('set_model', { model: model ?? null });
    applied.model = model;
    if (effort !== applied.effort || Boolean(fast) !== Boolean(applied.fast)) {
      await connection.control('apply_flag_settings', {
        settings: { effortLevel: effort ?? null, fastMode: fast ?? null },
      });
    }
    this.applied = { model, effort, fast };
    this.fastUnconfirmed = Boolean(fast);
  }

  /** Claude Code cannot pause a goal, so it is cleared there. */
  private async pauseGoal(): Promise<void> {
    if (!this.goals.isLive) return;
    await this.connection.sayQuietly(commandInput('goal', 'clear'));
    this.goals.settle('paused');
  }

  private hear(frame: Frame): void {
    if (frame.type === 'system') this.hearSystem(frame);
    if (frame.type === 'result') this.conclude(frame);
    else if (frame.type === 'command_lifecycle' && this.turn?.inputs.has(frame.command_uuid)) {
      const { inputs } = this.turn;
      if (frame.state === 'started') inputs.set(frame.command_uuid, true);
      // An input that was cancelled before it began gets no result.
      if (frame.state === 'cancelled' && !inputs.get(frame.command_uuid)) inputs.delete(frame.command_uuid);
      if (!inputs.size) this.finish(this.turn);
    } else this.narrator.hear(frame);
  }

  private hearSystem(frame: Extract<Frame, { type: 'system' }>): void {
    if (frame.subtype === 'init') {
      if (frame.session_id !== this.id) {
        this.id = frame.session_id;
        this.emit({ type: 'session', id: this.id });
        this.goals.belongsTo(this.id);
      }
      if (this.turn || !this.opened) return;
      this.turn = { inputs: new Map() };
      this.emit({ type: 'unprompted' });
    } else if (frame.subtype === 'background_tasks_changed') {
      const wasActive = this.tasks.length > 0;
      this.tasks = frame.tasks.filter((task) => !task.ambient).map((task) => task.task_id);
      if (wasActive !== this.tasks.length > 0) this.emit({ type: 'background', active: !wasActive });
    } else if (frame.subtype === 'compact_boundary') {
      this.briefing.compacted();
    } else if (frame.subtype === 'api_retry' && frame.error === 'authentication_failed' && frame.attempt > 1) {
      // One retry may refresh a login. The other nine would only take minutes.
      if (this.turn) this.turn.failure = { kind: 'login', detail: 'The credentials were refused.' };
      this.connection.control('interrupt', { cancel_queued: true }).catch(() => {});
    }
  }

  private conclude(result: ResultFrame): void {
    const failure = this.narrator.conclude(result);
    const { turn } = this;
    if (!turn) return;
    // A result for Claude Code's own leftover work covers none of the inputs, and so does not end the turn.
    for (const [uuid, begun] of turn.inputs) {
      if (result.user_message_uuids?.includes(uuid) || (begun && !result.origin)) turn.inputs.delete(uuid);
    }
    if (turn.inputs.size) return;
    if (this.fastUnconfirmed && result.fast_mode_state === 'off') {
      this.emit({ type: 'notice', text: 'Fast mode is not available for this model or account.' });
    }
    this.fastUnconfirmed = false;
    turn.failure ??= failure;
    this.finish(turn);
  }

  private finish(turn: Turn): void {
    if (turn.over) return;
    turn.over = true;
    if (!turn.stopped && !turn.failure) {
      if (this.id) this.briefing.confirm(this.id);
      this.goals.settle('complete');
    }
    const cleanUp = async () => {
      await this.stopping;
      await this.pauseGoal();
    };
    if (this.stopping || this.goals.isLive) void Promise.allSettled([cleanUp()]).then(() => this.end(turn));
    else this.end(turn);
  }

  private end(turn: Turn): void {
    if (this.turn !== turn) return;
    this.turn = undefined;
    clearTimeout(turn.deadline);
    this.emit(endOf(turn));
  }

  private exited(failure: EngineFailure): void {
    this.gone = failure;
    clearTimeout(this.warmUp);
    this.asks.withdrawAll();
    if (this.turn) {
      this.turn.failure ??= failure;
      this.end(this.turn);
    }
    if (this.opened) this.emit({ type: 'closed' });
  }
}
