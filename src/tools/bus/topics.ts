import { FarhandError } from '../../core/errors.ts';
import { type Conversation, conversationKey } from '../../state/conversations.ts';
import type { Bot } from '../bot.ts';
import type { ToolContext } from '../capability.ts';
import { MAX_PEERS } from './config.ts';
import type { TopicsInput, TopicsView } from './shapes.ts';
import { texts } from './texts.ts';

/** The named topics of one group, and how its workflows use them. */
interface Group extends Omit<TopicsView, 'topics'> {
  /** In the order in which they were named. */
  topics: { name: string; conversation: number }[];
}

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_-]{0,39}$/u;

const keyOf = ({ channel, place }: Conversation) => `topics:${conversationKey(channel, { chat: place.chat })}`;

export const groupOf = (bot: Bot, where: Conversation): Group =>
  bot.store('bus').get<Group>(keyOf(where)) ?? { topics: [], roles: {} };

/** Changes a name, or with no `to` drops it, wherever the group's workflows use it. */
function replaceName(group: Group, from: string, to?: string): void {
  const swap = (name: string) => (name !== from ? [name] : to ? [to] : []);
  for (const key of ['order', 'parallel'] as const) group[key] = group[key]?.flatMap(swap);
  if (group.verifier === from) group.verifier = to;
  group.roles = Object.fromEntries(
    Object.entries(group.roles).flatMap(([role, name]) => swap(name).map((kept) => [role, kept])),
  );
}

function nameHere(group: Group, name: string, { caller: { conversation }, locale }: ToolContext): void {
  const t = texts[locale];
  if (conversation.place.private || !conversation.place.thread) throw new FarhandError('invalid_input', t.notATopic);
  if (!NAME.test(name)) throw new FarhandError('invalid_input', t.badName);
  const here = group.topics.find((topic) => topic.conversation === conversation.anchor);
  const namesake = group.topics.find((topic) => topic.name === name);
  if (namesake && namesake !== here) throw new FarhandError('conflict', t.nameTaken(name));
  if (here) {
    replaceName(group, here.name, name);
    here.name = name;
  } else if (group.topics.push({ name, conversation: conversation.anchor }) > MAX_PEERS) {
    throw new FarhandError('over_limit', t.tooManyTopics(MAX_PEERS));
  }
}

export function editTopics(input: TopicsInput, context: ToolContext): TopicsView {
  const { bot, caller, locale } = context;
  const { conversation } = caller;
  const t = texts[locale];
  if (conversation.place.private) throw new FarhandError('invalid_input', t.notATopic);
  const group = groupOf(bot, conversation);
  const { here, remove, order, parallel, verifier, roles = {} } = input;
  if (here) nameHere(group, here, context);
  const names = group.topics.map(({ name }) => name);
  const unknown = [remove, verifier, order, parallel, Object.values(roles)]
    .flat()
    .find((name) => name && !names.includes(name));
  if (unknown) throw new FarhandError('not_found', t.unknownTopic(unknown));

  group.order = order ?? group.order;
  group.parallel = parallel ?? group.parallel;
  group.verifier = verifier ?? group.verifier;
  group.roles = { ...group.roles, ...roles };
  if (remove) {
    group.topics = group.topics.filter(({ name }) => name !== remove);
    replaceName(group, remove);
  }
  if (Object.keys(input).length) {
    bot.db.transaction(() => {
      bot.store('bus').set(keyOf(conversation), group);
      bot.events.record({ type: 'bus.topics', conversation: conversation.id, by: caller, data: input });
    });
  }
  const topics = group.topics.map(({ name, conversation: id }) => ({ name, here: id === conversation.anchor }));
  return { ...group, topics };
}
