import { changed } from '../changes.ts';

export const GROUP = -1001000000001;
export const FORUM = -1001000000002;

export const userOf = (id) => ({ id: Number(id), is_bot: false, first_name: `Person ${id}`, username: `user${id}` });

/** Everything that Telegram knows about one bot. */
export function createWorld(token) {
  const world = {
    me: {
      id: Number.parseInt(token, 10),
      is_bot: true,
      first_name: 'farhand',
      username: 'farhand_test_bot',
      can_read_all_group_messages: true,
      has_topics_enabled: false,
    },
    /** Everyone's messages, deleted ones too. */
    messages: [],
    /** Every draft, and every text that a message had before it was edited or deleted. */
    previews: [],
    /** The draft that each chat or topic shows now. */
    drafts: new Map(),
    files: new Map(),
    /** By chat id, the topics that exist. */
    topics: new Map([[FORUM, new Set([21, 22])]]),
    /** From a group's old id to its new one. */
    moved: new Map(),
    /** Updates that no offset has confirmed. */
    pending: [],
    allowed: [],
    commands: [],
    webhook: '',
    /** By id, presses that have not been answered. */
    presses: new Map(),
    /** Ends the poll that is waiting, if any. */
    wakePoll: undefined,
    lastUpdateId: 1000,
    lastMessageId: 100,

    chatOf(id) {
      if (id > 0) return { id, type: 'private', first_name: `Person ${id}` };
      return { id, type: 'supergroup', title: 'Team', ...(world.topics.has(id) && { is_forum: true }) };
    },
    /** Queues an update, unless `allowed_updates` leaves its kind out. */
    push(content) {
      const wanted = world.allowed.length ? world.allowed.some((kind) => kind in content) : !content.message_reaction;
      if (!wanted) return undefined;
      const update = { update_id: ++world.lastUpdateId, ...content };
      world.pending.push(update);
      world.wakePoll?.();
      changed();
      return update;
    },
    /** Makes a file downloadable, and returns what a message says about it. */
    addFile(name, bytes) {
      const id = `file-${world.files.size + 1}`;
      world.files.set(id, bytes);
      return { file_id: id, file_unique_id: id, file_name: name, file_size: bytes.length };
    },
    /** A stored message as the Bot API shows it. */
    wire(message) {
      if (message.wire) return message.wire;
      const { id, chat, thread, text, entities, media } = message;
      return {
        message_id: id,
        date: Math.floor(Date.now() / 1000),
        chat: world.chatOf(chat),
        from: world.me,
        ...(thread && { message_thread_id: thread, is_topic_message: true }),
        ...(media ? { ...media, caption: text, caption_entities: entities } : { text, entities }),
      };
    },
  };
  return world;
}
