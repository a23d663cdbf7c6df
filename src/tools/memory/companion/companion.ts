import { FarhandError, messageOf } from '../../../core/errors.ts';
import type { InboundMessage } from '../../../core/inbound.ts';
import { escapeMarkdown } from '../../../core/markdown-text.ts';
import { DAY, HOUR, MINUTE, within } from '../../../core/timing.ts';
import type { Conversation } from '../../../state/conversations.ts';
import type { Bot } from '../../bot.ts';
import { digestDue, nextBatch } from '../digest/digest.ts';
import { overwriteWhatIsDeleted } from '../graph/forget.ts';
import type { Job } from '../job.ts';
import { endpointOf, missingFor } from '../models/endpoints.ts';
import { mustWait } from '../models/models.ts';
import { embedInBackground } from '../recall/recall.ts';
import { chatOf, findScope, type Scope, setState, stateOf } from '../scopes.ts';
import { texts } from '../texts.ts';
import { tuningOf } from '../tuning.ts';
import { completeLine } from './complete.ts';
import { isMuted } from './speaking.ts';
import { type Attention, owedLines, settle, wake } from './wake.ts';
import { warmUp } from './warm-up.ts';

const COMPLETION_PATIENCE_MS = 20_000;
/** How long work rests after it could not be done, as when the budget is used up. */
const REST_MS = 10 * MINUTE;

interface Topic extends Attention {
  /** People's messages since the last wake. */
  unread: number;
  wokeAt: number;
  /** When the interval is over. */
  restlessAt: number;
}

/** What the log has just taken. */
export interface Heard {
  line: number;
  conversation: Conversation;
  /** Absent for a reaction. */
  message?: InboundMessage;
  toEngine: boolean;
}

/** One group's companion: when it digests, wakes and warms up. Each kind of work runs once at a time. */
class Companion {
  private readonly topics = new Map<number, Topic>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly busy = new Set<string>();
  private readonly resting = new Map<string, number>();
  private completing: Promise<unknown> = Promise.resolve();
  private wakes: number[] = [];

  constructor(private readonly job: Required<Job>) {
    const { bot, signal } = job;
    overwriteWhatIsDeleted(bot.db);
    bot.settings.onChange(() => this.review());
    signal.addEventListener('abort', () => this.timers.forEach(clearTimeout));
  }

  /** Takes up whatever is stored as due: at start, and when the settings change. */
  review(): void {
    const { bot, scope, signal } = this.job;
    if (signal.aborted || !this.open()) return;
    this.resting.clear();
    this.planDigest();
    this.planWarmUp(0);
    embedInBackground(this.job);
    const sql = 'SELECT DISTINCT conversation AS id FROM memory_log WHERE scope = ? AND owed';
    for (const { id } of bot.db.all<{ id: number }>(sql, scope.id)) {
      const conversation = bot.conversations.byId(id);
      if (conversation) this.planWake(this.topicOf(conversation, 0));
    }
  }

  hear({ line, conversation, message, toEngine }: Heard): void {
    if (message) this.completing = this.completing.then(() => completeLine(this.job, line, message));
    this.planDigest();
    if (!this.timers.has('warm-up')) this.planWarmUp(0);
    if (!message || toEngine) return;
    const topic = this.topicOf(conversation, line - 1);
    topic.unread++;
    this.planWake(topic);
  }

  private open(): boolean {
    const { bot, scope } = this.job;
    const { channel, place } = chatOf(bot, scope);
    return (
      !!findScope(bot.db, channel, place)?.companion &&
      bot.access.groupsOn &&
      bot.access.group(channel, place.chat).allowed
    );
  }

  /** Runs work at a time, in place of what was planned under that name. Afterwards `next` plans again. */
  private plan(name: string, at: number, work: () => Promise<unknown>, next: () => void): void {
    const { bot, scope, signal } = this.job;
    if (this.busy.has(name) || signal.aborted) return;
    const wait = Math.max(at, this.resting.get(name) ?? 0) - Date.now();
    const run = async () => {
      this.timers.delete(name);
      this.busy.add(name);
      try {
        if (!this.open()) return;
        // A timer cannot hold a month.
        if (wait <= DAY) await within(COMPLETION_PATIENCE_MS, this.completing).then(work);
        this.busy.delete(name);
        if (!signal.aborted) next();
      } catch (error) {
        if (signal.aborted) return;
        bot.log.warn('The companion will try again later', { work: name, scope: scope.id, error: messageOf(error) });
        this.resting.set(name, Date.now() + REST_MS);
        this.busy.delete(name);
        this.plan(name, 0, work, next);
      } finally {
        this.busy.delete(name);
      }
    };
    clearTimeout(this.timers.get(name));
    this.timers.set(name, setTimeout(run, Math.min(Math.max(wait, 0), DAY)));
  }

  private planDigest(): void {
    const batch = !this.busy.has('digest') && endpointOf(this.job.bot, 'digest') && nextBatch(this.job);
    if (batch)
      this.plan(
        'digest',
        batch.dueAt,
        () => digestDue(this.job),
        () => this.planDigest(),
      );
  }

  private planWarmUp(at: number): void {
    const { bot, scope } = this.job;
    const enabled = () => tuningOf(bot, scope).warmUp && !!endpointOf(bot, 'reply');
    if (!enabled()) return;
    let next = at;
    const work = async () => {
      if (enabled()) next = await warmUp(this.job, () => this.open());
    };
    this.plan('warm-up', at, work, () => this.planWarmUp(next));
  }

  private topicOf(conversation: Conversation, seen: number): Topic {
    const { bot } = this.job;
    const topic =
      this.topics.get(conversation.id) ??
      ({
        conversation,
        seen,
        inMind: { facts: [] },
        unread: 0,
        wokeAt: 0,
        restlessAt: this.intervalEnd(),
        open: () => this.open(),
        // A replayed line has no message in the chat to quote.
        send: (markdown, quoted) =>
          void bot.outbox.post(conversation, {
            markdown,
            replyTo: quoted?.ref?.startsWith('replay:') ? undefined : (quoted?.ref ?? undefined),
          }),
      } satisfies Topic);
    this.topics.set(conversation.id, topic);
    return topic;
  }

  /** With some jitter, so that the companion does not speak by the clock. */
  private intervalEnd(): number {
    return Date.now() + tuningOf(this.job.bot, this.job.scope).wakeMinutes * MINUTE * (0.7 + 0.6 * Math.random());
  }

  private planWake(topic: Topic): void {
    const { wakeMessages, wakeFloorMinutes } = tuningOf(this.job.bot, this.job.scope);
    const forced = owedLines(this.job, topic.conversation).length > 0;
    if (!forced && !topic.unread) return;
    const crowded = topic.unread >= wakeMessages;
    const at = forced ? 0 : Math.max(topic.wokeAt + wakeFloorMinutes * MINUTE, crowded ? 0 : topic.restlessAt);
    const work = () => this.wakeUp(topic, crowded ? 'messages' : 'interval');
    this.plan(`wake ${topic.conversation.id}`, at, work, () => this.planWake(topic));
  }

  private async wakeUp(topic: Topic, cause: string): Promise<void> {
    const { job } = this;
    const { bot, scope } = job;
    const owed = owedLines(job, topic.conversation);
    const line = { chat: topic.conversation.key, trigger: owed.length ? 'forced' : cause };
    const { seen } = topic;
    Object.assign(topic, { unread: 0, wokeAt: Date.now(), restlessAt: this.intervalEnd() });
    const missing = missingFor(bot, 'reply', 'gate');
    if (missing) {
      settle(job, owed);
      this.explainOnce(topic, 'not_configured', texts[bot.locale].noModel(escapeMarkdown(missing)));
      return;
    }
    try {
      this.admit();
      const report = await wake(job, topic, owed).catch((error) => {
        if (!owed.length || mustWait(error) || job.signal.aborted) throw error;
        return wake(job, topic, owedLines(job, topic.conversation));
      });
      bot.log.info('wake', { ...line, ...report });
      if (report.action === 'sent' && stateOf(bot.db, scope).told) setState(bot.db, scope, { told: undefined });
    } catch (error) {
      job.signal.throwIfAborted();
      bot.log.error('wake', { ...line, action: 'failed', error: messageOf(error) });
      // The next wake looks at these lines again.
      topic.seen = seen;
      settle(job, owed);
      const t = texts[bot.locale];
      if (owed.length)
        this.explainOnce(topic, mustWait(error) ? 'limit' : 'failed', mustWait(error) ? t.overLimit : t.cannotAnswer);
    }
  }

  /** Anybody in the group can wake it, and each wake costs the owner money. */
  private admit(): void {
    this.wakes = this.wakes.filter((at) => at > Date.now() - HOUR);
    if (this.wakes.length >= tuningOf(this.job.bot, this.job.scope).wakesPerHour)
      throw new FarhandError('over_limit', 'The group has reached companion.wakesPerHour.');
    this.wakes.push(Date.now());
  }

  /** The group hears each reason for silence once, until the companion has spoken again. */
  private explainOnce({ conversation }: Topic, reason: string, notice: string): void {
    const { bot, scope } = this.job;
    if (stateOf(bot.db, scope).told === reason || isMuted(this.job)) return;
    bot.log.warn('The companion is silent', { chat: conversation.key, reason });
    bot.db.transaction(() => {
      setState(bot.db, scope, { told: reason });
      bot.outbox.post(conversation, notice);
    });
  }
}

const companions = new WeakMap<Bot, Map<number, Companion>>();

export function companionOf(bot: Bot, scope: Scope, signal: AbortSignal): Companion {
  const own = companions.get(bot) ?? new Map<number, Companion>();
  const companion = own.get(scope.id) ?? new Companion({ bot, scope, signal });
  companions.set(bot, own.set(scope.id, companion));
  return companion;
}
