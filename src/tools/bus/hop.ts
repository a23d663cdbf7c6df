import { randomBytes } from 'node:crypto';
import { FarhandError } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { SendError } from '../../core/outbound.ts';
import { redact } from '../../core/secrets.ts';
import type { Conversation } from '../../state/conversations.ts';
import { requesterOf } from '../../turns/caller.ts';
import type { TurnRequest, TurnResult } from '../../turns/request.ts';
import type { Turn } from '../../turns/turn.ts';
import type { Bot } from '../bot.ts';
import type { ToolContext } from '../capability.ts';
import { lineageOf, stricter } from '../lineage.ts';
import { configOf } from './config.ts';
import { type Peer, selfOf } from './peers.ts';
import { conversationAt, pathTo } from './route.ts';
import { texts } from './texts.ts';
import { beginWait, queueOf } from './waits.ts';

interface Hop {
  run: number;
  peer: Peer;
  prompt: string;
  lane: number;
  /** Hears whether the peer is at it, or at other work first. */
  moved(state: 'queued' | 'working'): void;
}

function errorOf(peer: Peer, { outcome, problem, failure, code }: TurnResult): FarhandError {
  const message = `${peer.name}: ${problem ?? outcome}`;
  if (outcome === 'stopped' || outcome === 'cancelled') return new FarhandError('cancelled', message);
  if (outcome === 'interrupted') return new FarhandError('unavailable', message);
  if (outcome === 'refused') return new FarhandError(code ?? 'denied', message);
  const kind = failure?.kind;
  if (kind === 'missing' || kind === 'login') return new FarhandError('unavailable', message, { retry: false });
  if (kind === 'limit' || kind === 'context') return new FarhandError('over_limit', message);
  return new FarhandError('failed', message, { retry: true });
}

/**
 * Tells a topic why its agent is at work, and resolves true if the platform refuses that. It goes past the
 * outbox, which would deliver it outside a deleted topic and call that a success.
 */
async function refusesNotice(bot: Bot, { channel: name, place }: Conversation, notice: string): Promise<boolean> {
  const channel = bot.channels.get(name);
  const refuses = async (markdown: string) => {
    try {
      await channel?.send(place, channel.render({ markdown })[0], { key: randomBytes(6).toString('hex') });
      return false;
    } catch (error) {
      return error instanceof SendError && error.kind === 'refused';
    }
  };
  // It may be the words that a platform objects to, and not the place.
  return (await refuses(notice)) && refuses('📨');
}

/** A topic may be gone, or at somebody else's work for hours. Either ends the turn, with the reason. */
function watchTopic({ bot, locale }: ToolContext, name: string, turn: Turn, notice?: string) {
  const t = texts[locale];
  const watch: { problem?: FarhandError } = {};
  const giveUp = (problem: FarhandError) => {
    watch.problem = problem;
    bot.turns.stop(turn);
  };
  const timer = setTimeout(() => {
    if (turn.startedAt === undefined) giveUp(new FarhandError('unavailable', t.busy(name)));
  }, configOf(bot).busySeconds * 1000);
  void turn.done.then(() => clearTimeout(timer));
  if (notice) {
    void refusesNotice(bot, turn.conversation, notice).then((refused) => {
      if (refused) giveUp(new FarhandError('not_found', t.topicGone(name)));
    });
  }
  return watch;
}

function follow(bot: Bot, turn: Turn, moved: Hop['moved']): void {
  const { conversation, startedAt } = turn;
  const queue = startedAt
    ? []
    : bot.turns.open(conversation).filter((each) => each.conversation.id === conversation.id);
  const ahead = queue.slice(0, -1);
  moved(ahead.length ? 'queued' : 'working');
  if (!ahead.length) return;
  void Promise.race([Promise.all(ahead.map(({ done }) => done)), turn.done]).then((first) => {
    if (Array.isArray(first)) moved('working');
  });
}

/** Runs one turn at a peer, for the caller's person and with no more than the caller's rights. */
export async function delegate(context: ToolContext, { run, peer, prompt, lane, moved }: Hop): Promise<string> {
  const { bot, caller, signal, locale } = context;
  const t = texts[locale];
  const path = pathTo(context, peer);
  if (bot.hub.bots.get(peer.bot.name) !== peer.bot) throw new FarhandError('unavailable', t.notRunning(peer.name));
  const conversation = conversationAt(context, peer, lane);
  const asker = peer.kind === 'topic' ? selfOf(context).name : bot.name;
  const { modeCap, unattended } = lineageOf(bot, caller);
  const request: TurnRequest = {
    origin: { kind: 'bus', ref: `${bot.name}/${run}` },
    by: requesterOf(caller),
    text: peer.kind === 'self' ? prompt : `[A request from the agent "${asker}", who gets your answer]\n${prompt}`,
    path,
    modeCap: stricter(bot.policy.modeOf(caller), modeCap),
    unattended,
    awaited: true,
    show: 'none',
    once: lane > 0,
  };
  const endWait = beginWait(bot, caller.turn, queueOf(peer.bot, conversation));
  if (!endWait) throw new FarhandError('conflict', t.waitsForYou(peer.name), { retry: true });
  try {
    const turn = peer.bot.turns.submit(conversation, request, { seat: caller.seat, label: peer.name, signal });
    const notice = () => (lane ? undefined : escapeMarkdown(t.askedHere(asker, excerpt(redact(prompt), 120))));
    const watch = peer.kind === 'topic' ? watchTopic(context, peer.name, turn, notice()) : undefined;
    follow(peer.bot, turn, moved);
    const result = await (caller.turn?.waiting(turn.done) ?? turn.done);
    if (result.outcome === 'done') return result.answer;
    throw watch?.problem ?? errorOf(peer, result);
  } finally {
    endWait();
  }
}
