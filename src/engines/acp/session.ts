import { setTimeout as sleep } from 'node:timers/promises';
import { type ContentBlock, client, type PromptResponse, type SessionUpdate } from '@agentclientprotocol/sdk';
import type {
  Catalog,
  EnginePorts,
  EngineReply,
  EngineSession,
  Prompt,
  SessionOptions,
  TurnSettings,
  Work,
} from '../../core/engine.ts';
import { EngineError, type EngineEvent, type EngineFailure } from '../../core/engine-events.ts';
import { STOP_MS } from '../process/turn-end.ts';
import { pick } from './asking.ts';
import { BackgroundWork } from './background.ts';
import { failureIn, failureOf } from './failures.ts';
import { Latest } from './latest.ts';
import { Link } from './link.ts';
import type { ReplyUsage } from './meter.ts';
import { type Profile, recordOf } from './profile.ts';
import { blocksOf } from './prompts.ts';
import { textOf } from './transcript.ts';
import { Turn } from './turn.ts';

type Reply = Partial<PromptResponse> & { usage?: ReplyUsage | null };

/** The protocol marks no end for work that nobody asked for, so silence has to. */
const UNPROMPTED_QUIET_MS = 2000;
/** A cancel that overtakes its prompt is lost, so it is repeated. An agent that ignores them all is ended. */
const CANCEL_EVERY_MS = 500;
const CANCEL_TRIES = STOP_MS / CANCEL_EVERY_MS;
/** Commands and the context's size are reported a moment after the reply that they belong to. */
const AFTERTHOUGHT_MS = 1500;
const COMPACT_MS = 600_000;
const BEGINS_WORK = ['agent_message_chunk', 'agent_thought_chunk', 'tool_call'];

export class AcpSession implements EngineSession {
  readonly link: Link;
  private readonly updates = new Latest();
  private readonly background: BackgroundWork;
  private turn?: Turn;
  /** Between turns, updates are dropped while history is replayed, and from a stop until the next prompt. */
  private muted = true;
  private sweep?: Promise<void>;
  private running?: Promise<void>;
  private failure?: EngineFailure;
  private fill?: { usedTokens: number; maxTokens?: number };
  private fillIsStale = false;

  constructor(
    private readonly profile: Profile,
    ports: EnginePorts,
    private readonly options: SessionOptions,
    private readonly emit: (event: EngineEvent) => void,
  ) {
    const tell = (text: string) => this.steer({ text, images: [], typedByOwner: false });
    const app = client({ name: 'farhand' })
      .onNotification('session/update', ({ params }) => this.receive(params.sessionId, params.update))
      .onRequest('session/request_permission', ({ params, signal }) => {
        return this.current()?.asking.permission(params, signal) ?? pick();
      })
      .onRequest('elicitation/create', ({ params, signal }) => {
        return this.current()?.asking.form(params, signal, tell) ?? { action: 'cancel' };
      });
    this.link = new Link(profile, ports, options, app);
    this.background = new BackgroundWork(profile, this.link, emit);
  }

  async open(holder?: Link): Promise<void> {
    const notices = await this.link.open(holder).catch(async (error) => {
      await this.link.agent.close();
      this.link.release();
      throw new EngineError(failureOf(error));
    });
    this.emit({ type: 'session', id: this.link.id });
    for (const text of [...notices, this.link.mountNotice(false)]) this.notice(text);
    void this.link.agent.gone.then(async (failure) => {
      this.failure = failure;
      this.updates.changed();
      await this.running;
      this.end(failure);
      this.emit({ type: 'closed' });
    });
  }

  run(work: Work, settings: TurnSettings): void {
    this.endUnprompted();
    const turn = new Turn(true, this.profile, this.options.cwd, this.updates, this.emit);
    this.turn = turn;
    this.running = this.perform(turn, work, settings)
      .catch(failureOf)
      .then(async (failure) => {
        clearTimeout(turn.timer);
        if (failure || turn.stopped) this.link.historyChanged();
        if (turn.stopped) await this.link.agent.endCommands();
        this.muted = turn.stopped;
        this.end(failure);
      });
  }

  respond(id: string, reply: EngineReply): void {
    this.turn?.asking.respond(id, reply);
  }

  interrupt(): void {
    const { turn } = this;
    const { agent, id } = this.link;
    if (turn?.stopped) return;
    let tries = 0;
    const cancel = () => (++tries > CANCEL_TRIES ? void agent.close() : agent.cancel(id));
    if (turn) {
      turn.stopped = true;
      clearTimeout(turn.timer);
      cancel();
      turn.asking.withdrawAll();
      this.updates.changed();
    }
    if (turn?.prompted) turn.timer = setInterval(cancel, CANCEL_EVERY_MS);
    else {
      this.muted = true;
      this.sweep = agent.endCommands();
      this.end();
    }
    this.background.clear();
  }

  async steer(prompt: Prompt): Promise<boolean> {
    const { steerMethod } = this.profile;
    if (!steerMethod || !this.turn?.sent || this.turn.stopped) return false;
    try {
      const params = { sessionId: this.link.id, prompt: await this.blocks(prompt, false) };
      return recordOf(await this.link.agent.control(steerMethod, params)).outcome === 'injected';
    } catch {
      return false;
    }
  }

  async catalog(): Promise<Catalog> {
    const { settings } = this.link;
    await this.updates.until(() => settings.commands, AFTERTHOUGHT_MS);
    settings.commands ??= [];
    return settings.catalog();
  }

  async context() {
    await this.updates.until(() => !this.fillIsStale || this.turn, AFTERTHOUGHT_MS);
    this.fillIsStale = false;
    return this.fill;
  }

  async close(): Promise<void> {
    if (this.turn) this.turn.stopped = true;
    await this.link.agent.close();
    await this.running;
  }

  private async perform(turn: Turn, work: Work, settings: TurnSettings): Promise<EngineFailure | undefined> {
    const { link } = this;
    await this.sweep;
    await link.settings.apply(settings, (method, params) =>
      link.agent.control(method, { sessionId: link.id, ...params }),
    );
    if (work.kind === 'compact' && this.profile.compact) return this.compact(turn, work.focus);
    if (work.kind !== 'prompt') return { kind: 'other', detail: `${this.profile.about.title} has no ${work.kind}.` };

    const named = work.prompt.typedByOwner ? /^\/(\S+)/.exec(work.prompt.text)?.[1] : undefined;
    const isCommand = named !== undefined && (await this.catalog()).commands.some(({ name }) => name === named);
    const blocks = await this.blocks(work.prompt, isCommand);
    let reply: Reply | undefined;
    try {
      reply = await this.send(turn, isCommand ? blocks : [...blocks, ...link.instruct(settings.instructions)]);
      this.notice(link.mountNotice(turn.transcript.active && !isCommand));
      return turn.conclude(reply.stopReason);
    } finally {
      await this.reportUsage(reply);
    }
  }

  private async compact(turn: Turn, focus = ''): Promise<EngineFailure | undefined> {
    const { started, finished } = this.profile.compact ?? {};
    const replies: string[] = [];
    turn.replies = replies;
    const reply = await this.send(turn, [{ type: 'text', text: `/compact ${focus}`.trim() }]);
    if (started?.test(replies[0] ?? '')) {
      await this.updates.until(() => replies.length > 1 || turn.stopped || this.failure, COMPACT_MS);
    }
    this.link.historyChanged();
    this.fill = undefined;
    await this.reportUsage(reply);
    if (finished && !replies.some((text) => finished.test(text))) {
      return (
        this.failure ?? failureIn(replies.findLast((text) => !started?.test(text)) ?? 'It did not finish compacting.')
      );
    }
    return turn.conclude(reply.stopReason);
  }

  private async send(turn: Turn, prompt: ContentBlock[]): Promise<Reply> {
    while (!turn.stopped) {
      turn.sent = true;
      this.fillIsStale = true;
      try {
        return (
          (await this.link.agent.request<Reply | null>('session/prompt', { sessionId: this.link.id, prompt })) ?? {}
        );
      } catch (error) {
        // It is in a turn of its own, has not taken the prompt, and will not say when it is free.
        const { busyCode } = this.profile;
        if (!busyCode || recordOf(recordOf(error).data).code !== busyCode) throw error;
      } finally {
        turn.sent = false;
      }
      await sleep(CANCEL_EVERY_MS);
    }
    return { stopReason: 'cancelled' };
  }

  private blocks(prompt: Prompt, isCommand: boolean): Promise<ContentBlock[]> {
    return blocksOf(prompt, isCommand, this.link.capabilities.promptCapabilities?.image === true);
  }

  private async reportUsage(reply: Reply | undefined): Promise<void> {
    const usage = await this.link.spent(reply?.usage);
    if (usage) this.emit({ type: 'usage', usage });
  }

  private receive(sessionId: string, update: SessionUpdate): void {
    if (this.link.id && sessionId !== this.link.id) return;
    this.link.settings.update(update);
    if (update.sessionUpdate === 'usage_update') {
      // Much less context than before means that the agent compacted by itself.
      if (update.used < (this.fill?.usedTokens ?? 0) * 0.7) this.link.historyChanged();
      this.fill = { usedTokens: update.used, maxTokens: update.size || undefined };
      this.fillIsStale = false;
    } else if (update.sessionUpdate === 'notice') {
      const text = [update.title, update.description].filter(Boolean).join(': ');
      if (this.turn) this.emit({ type: update.severity === 'error' ? 'notice' : 'thinking', text });
    } else this.record(update);
    this.updates.changed();
  }

  private record(update: SessionUpdate): void {
    const text = update.sessionUpdate === 'agent_message_chunk' ? textOf(update) : undefined;
    if (text !== undefined && (this.profile.noise?.test(text) || this.background.takes(text))) return;
    const turn = BEGINS_WORK.includes(update.sessionUpdate) ? this.current() : this.turn;
    if (!turn) return;
    if (!turn.prompted) turn.timer?.refresh();
    if (update.sessionUpdate === 'tool_call') turn.asking.forget(update.toolCallId);
    if (turn.replies && text !== undefined) turn.replies.push(text);
    else turn.transcript.add(update);
    if ('rawInput' in update && !turn.stopped) this.background.note(update.rawInput);
  }

  /** The running turn. If there is none, the agent has begun one by itself. */
  private current(): Turn | undefined {
    // Stopping background work makes the agent begin a turn about it.
    if (!this.turn && this.muted && this.running && this.profile.background) this.link.agent.cancel(this.link.id);
    if (this.turn || this.muted) return this.turn;
    const turn = new Turn(false, this.profile, this.options.cwd, this.updates, this.emit);
    const busy = () => turn.asking.waiting || turn.transcript.calls.size > 0;
    turn.timer = setTimeout(() => (busy() ? turn.timer?.refresh() : this.endUnprompted()), UNPROMPTED_QUIET_MS);
    this.turn = turn;
    this.emit({ type: 'unprompted' });
    return turn;
  }

  private endUnprompted(): void {
    if (this.turn && !this.turn.prompted) this.end(this.turn.conclude(undefined));
  }

  private end(failure?: EngineFailure): void {
    const { turn } = this;
    if (!turn) return;
    this.turn = undefined;
    this.background.check();
    turn.end(failure);
  }

  private notice(text: string | undefined): void {
    if (text) this.emit({ type: 'notice', text });
  }
}
