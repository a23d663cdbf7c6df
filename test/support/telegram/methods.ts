import { acceptButtons, acceptText, acceptUpload, refuse } from './rules.ts';

const KINDS = { document: 'file', photo: 'image', audio: 'audio', voice: 'audio', video: 'video' };
const CAPTION = { limit: 1024, mayBeEmpty: true };

/** The Bot API's methods, each from its parameters to its result. */
export function createMethods(world) {
  function placeOf(params) {
    const chat = Number(params.chat_id) || refuse('chat not found');
    const thread = params.message_thread_id;
    if (world.moved.has(chat)) {
      refuse('group chat was upgraded to a supergroup chat', 400, { migrate_to_chat_id: world.moved.get(chat) });
    }
    if (thread !== undefined && !world.topics.get(chat)?.has(thread)) refuse('message thread not found');
    if (params.parse_mode) refuse('this stand-in reads entities only');
    return { chat, thread };
  }

  const find = (chat, id) => world.messages.find((it) => it.chat === Number(chat) && it.id === id && !it.deleted);

  function post(params, content) {
    const { chat, thread } = placeOf(params);
    const reply = params.reply_parameters;
    const replyTo = reply && find(chat, reply.message_id)?.id;
    if (reply && !replyTo && !reply.allow_sending_without_reply) refuse('message to be replied not found');
    const buttons = acceptButtons(params.reply_markup);
    const silent = Boolean(params.disable_notification);
    const message = { id: ++world.lastMessageId, chat, thread, fromBot: true, replyTo, buttons, silent, ...content };
    world.messages.push(message);
    world.drafts.delete(`${chat}/${thread}`);
    // A silent message with a button is a running turn's view from its first drawing.
    if (silent && buttons.length) world.previews.push({ chat, thread, text: message.text });
    return world.wire(message);
  }

  function edit(params, isCaption, content) {
    const message = find(placeOf(params).chat, params.message_id) ?? refuse('message to edit not found');
    if (!message.fromBot) refuse("message can't be edited");
    if (Boolean(message.file) !== isCaption)
      refuse(`there is no ${isCaption ? 'caption' : 'text'} in the message to edit`);
    const next = { ...content(), buttons: acceptButtons(params.reply_markup) };
    if (Object.keys(next).every((key) => JSON.stringify(next[key]) === JSON.stringify(message[key]))) {
      refuse('message is not modified: specified new message content and reply markup are exactly the same');
    }
    Object.assign(message, next);
    if (message.silent) world.previews.push({ chat: message.chat, thread: message.thread, text: message.text });
    return world.wire(message);
  }

  const upload = (field) => (params) => {
    const file = params[String(params[field]).replace('attach://', '')];
    acceptUpload(field, file?.bytes);
    const stored = { ...world.addFile(file.name, file.bytes), width: 1, height: 1 };
    return post(params, {
      ...acceptText(params.caption, params.caption_entities, CAPTION),
      file: { kind: KINDS[field], ...file },
      media: { [field]: field === 'photo' ? [stored] : stored },
    });
  };

  async function getUpdates({ offset = 0, timeout = 0, limit = 100, allowed_updates }, response) {
    if (world.webhook) {
      refuse("can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first", 409);
    }
    world.pending = offset < 0 ? world.pending.slice(offset) : world.pending.filter((it) => it.update_id >= offset);
    world.allowed = allowed_updates ?? world.allowed;
    world.wakePoll?.('evicted');
    if (world.pending.length === 0 && timeout > 0) {
      const why = await new Promise((resolve) => {
        const wake = (reason?) => {
          clearTimeout(timer);
          if (world.wakePoll === wake) world.wakePoll = undefined;
          resolve(reason);
        };
        const timer = setTimeout(wake, Math.min(timeout, 50) * 1000);
        world.wakePoll = wake;
        response.once('close', wake);
      });
      if (why === 'evicted') {
        refuse('terminated by other getUpdates request; make sure that only one bot instance is running', 409);
      }
    }
    return world.pending.slice(0, limit);
  }

  return {
    getUpdates,
    getMe: () => world.me,
    getWebhookInfo: () => ({ url: world.webhook, pending_update_count: world.pending.length }),
    deleteWebhook({ drop_pending_updates }) {
      world.webhook = '';
      if (drop_pending_updates) world.pending = [];
    },
    setMyCommands({ commands }) {
      if (commands.length > 100) refuse('BOT_COMMANDS_TOO_MUCH');
      for (const { command, description } of commands) {
        if (!/^[a-z0-9_]{1,32}$/.test(command)) refuse('BOT_COMMAND_INVALID');
        if (!description || description.length > 256) refuse('BOT_COMMAND_DESCRIPTION_INVALID');
      }
      world.commands = commands;
    },
    sendMessage: (params) => post(params, acceptText(params.text, params.entities)),
    sendDocument: upload('document'),
    sendPhoto: upload('photo'),
    sendAudio: upload('audio'),
    sendVoice: upload('voice'),
    sendVideo: upload('video'),
    sendChatAction: (params) => void placeOf(params),
    sendMessageDraft(params) {
      const { chat, thread } = placeOf(params);
      if (chat < 0) refuse('TEXTDRAFT_PEER_INVALID');
      if (!params.draft_id) refuse('RANDOM_ID_INVALID');
      const { text } = acceptText(params.text, params.entities, { mayBeEmpty: true });
      world.drafts.set(`${chat}/${thread}`, { id: params.draft_id, text, canStop: params.can_stop });
      world.previews.push({ chat, thread, text });
    },
    editMessageText: (params) => edit(params, false, () => acceptText(params.text, params.entities)),
    editMessageCaption: (params) =>
      edit(params, true, () => acceptText(params.caption, params.caption_entities, CAPTION)),
    deleteMessage(params) {
      (find(params.chat_id, params.message_id) ?? refuse('message to delete not found')).deleted = true;
    },
    answerCallbackQuery({ callback_query_id: id, text }) {
      const answer =
        world.presses.get(id) ?? refuse('query is too old and response timeout expired or query ID is invalid');
      if (text?.length > 200) refuse('MESSAGE_TOO_LONG');
      world.presses.delete(id);
      answer(text);
    },
    createForumTopic(params) {
      const { chat } = placeOf(params);
      if (chat > 0 && world.me.has_topics_enabled && !world.topics.has(chat)) world.topics.set(chat, new Set());
      const topics = world.topics.get(chat) ?? refuse('the chat is not a forum');
      if (!params.name || params.name.length > 128) refuse('TOPIC_TITLE_EMPTY');
      topics.add(++world.lastMessageId);
      return { message_thread_id: world.lastMessageId, name: params.name };
    },
    getFile({ file_id }) {
      const bytes = world.files.get(file_id) ?? refuse('invalid file_id');
      if (bytes.length > 20 * 1024 * 1024) refuse('file is too big');
      return { file_id, file_unique_id: file_id, file_size: bytes.length, file_path: `files/${file_id}` };
    },
  };
}
