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
import { endOf, STOP_MS } from '../process/turn-end.ts';
import { Connection } from './connection.ts';
import type { Frame, Initialized, ResultFrame } from './frames.ts';
import { commandInput, isPassable, promptInput, type UserInput, workInput } from './input.ts';
import { serversFor } from './launch.ts';
import { Narrator } from './narrator.ts';

/** A session that has had no prompt for this long after opening is a spare. */
const SPARE_AFTER_MS = 50;

interface Turn {
  /** The inputs that no result has covered yet, and whether Claude Code has begun each. */
  inputs: Map<string, boolean>;
  stopped?: boolean;
  failure?: EngineFailure;
  /** Claude Code has finished it, and only cleaning up is left. */
  over?: boolean;
}

export class ClaudeSession implements EngineSession {
  private readonly connection: Connection;
  private readonly asks: OpenAsks;
  private readonly narrator: Narrator;
  private readonly briefing: Briefing;
  private offer: Initialized = { commands: [], models: [] };
  private id?: string;
  private opened = false;
  private gone?: EngineFailure;
  private turn?: Turn;
  private applied: Pick<TurnSettings, 'model' | 'effort' | 'fast'> = {};
  private fastUnconfirmed = false;
  private tasks: string[] = [];
  private currentGoal?: Goal;
  /** Set while a stop is being carried out. The next turn waits for it. */
  private stopping?: Promise<unknown>;
  /** Set while a command of the adapter's own runs, of which nothing is reported. */
  private quietDone?: () => void;
  private warmUp?: NodeJS.Timeout;
  private stopDeadline?: NodeJS.Timeout;

  constructor(
    private readonly options: SessionOptions,
    private readonly ports: EnginePorts,
    private readonly emit: (event: EngineEvent) => void,
    onGone: () => void,
  ) {
    this.asks = new OpenAsks(emit);
    this.narrator = new Narrator(emit);
    this.briefing = new Briefing(ports.store, options.instructions, options.resume?.id);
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
      this.currentGoal = options.resume && this.ports.store.get<Goal>(`goal/${options.resume.id}`);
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
      if (work.kind === 'goal') this.setGoal({ objective: work.objective, status: 'active' });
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
    if (!turn) return;
    turn.stopped = true;
    this.stopDeadline ??= setTimeout(() => connection.child.fail('It did not stop when asked.'), STOP_MS);
  }

  async catalog(): Promise<Catalog> {
    return {
      models: this.offer.models.map((model) => ({
        id: model.value,
        title: model.displayName,
        isDefault: model.value === 'default',
        efforts: model.supportedEffortLevels ?? [],
        fast: model.supportsFastMode ?? false,
      })),
      commands: this.offer.commands.filter(isPassable).map(({ name, description }) => ({ name, description })),
    };
  }

  async context() {
    type Reply = { totalTokens: number; maxTokens: number };
    const { totalTokens, maxTokens } = await this.connection.control<Reply>('get_context_usage', { detail: 'summary' });
    return { usedTokens: totalTokens, maxTokens };
  }

  async goal(operation: 'status' | 'clear'): Promise<Goal | undefined> {
    if (operation === 'status') return this.currentGoal;
    // A goal is one long turn, and stopping that turn takes the goal off.
    if (this.currentGoal?.status === 'active') {
      this.currentGoal.status = 'cleared';
      this.interrupt();
    } else this.setGoal(undefined);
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

  private setGoal(goal: Goal | undefined): void {
    this.currentGoal = goal;
    if (!this.id) return;
    if (goal) this.ports.store.set(`goal/${this.id}`, goal);
    else this.ports.store.delete(`goal/${this.id}`);
  }

  /** Claude Code cannot pause a goal, and would pursue it after any later prompt. So it is cleared there. */
  private async pauseGoal(): Promise<void> {
    const goal = this.currentGoal;
    if (goal?.status !== 'active' && goal?.status !== 'cleared') return;
    await this.quietly(commandInput('goal', 'clear'));
    this.setGoal(goal.status === 'active' ? { ...goal, status: 'paused' } : undefined);
  }

  private quietly(input: UserInput): Promise<void> {
    return new Promise((resolve) => {
      this.quietDone = resolve;
      this.connection.say(randomUUID(), input);
    });
  }

  private hear(frame: Frame): void {
    if (frame.type === 'system') this.hearSystem(frame);
    if (this.quietDone) {
      if (frame.type !== 'result' || frame.origin) return;
      this.quietDone();
      this.quietDone = undefined;
    } else if (frame.type === 'result') this.conclude(frame);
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
        if (this.currentGoal) this.setGoal(this.currentGoal);
      }
      if (this.turn || this.quietDone || !this.opened) return;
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
    if (turn.stopped || turn.failure) {
      Promise.resolve(this.stopping)
        .then(() => (this.gone ? undefined : this.pauseGoal()))
        .then(
          () => this.end(turn),
          () => this.end(turn),
        );
      return;
    }
    this.end(turn, () => {
      if (this.id) this.briefing.confirm(this.id);
      if (this.currentGoal?.status === 'active') this.setGoal({ ...this.currentGoal, status: 'complete' });
    });
  }

  private end(turn: Turn, record?: () => void): void {
    if (this.turn !== turn) return;
    this.turn = undefined;
    clearTimeout(this.stopDeadline);
    this.stopDeadline = undefined;
    record?.();
    this.emit(endOf(turn));
  }

  private exited(failure: EngineFailure): void {
    this.gone = failure;
    clearTimeout(this.warmUp);
    this.quietDone?.();
    this.asks.withdrawAll();
    if (this.turn) {
      this.turn.failure ??= failure;
      this.end(this.turn);
    }
    if (this.opened) this.emit({ type: 'closed' });
  }
}
