import { changed, until } from './changes.ts';
import { sendJson, serveLoopback } from './loopback.ts';
import type { SayOptions } from './platform.ts';
import { createMethods } from './telegram/methods.ts';
import { pingsOf, readParams, refuse } from './telegram/rules.ts';
import { createWorld, FORUM, GROUP, userOf } from './telegram/world.ts';

const TOKEN = '7000000001:stand-in_token-0123456789abcdefghijk';
const OWNER = '1001';
const DIRECT = { chat: OWNER, thread: undefined, private: true };
const FIELDS = { file: 'document', audio: 'voice', video: 'video' };
/** Calls that `fault` decides about: those that put a message in a chat or change one. */
const WRITES = /^(send(?!ChatAction|MessageDraft)|edit)/;

const isAt = (place) => (it) => String(it.chat) === place.chat && String(it.thread) === String(place.thread);

/** The entities that a client attaches to commands and names. */
const entitiesOf = (text) =>
  [...text.matchAll(/(?<!\S)(\/\w+(@\w+)?|@\w+)/g)].map(({ 0: word, index }) => ({
    type: word.startsWith('/') ? 'bot_command' : 'mention',
    offset: index,
    length: word.length,
  }));

/** A strict stand-in for the Bot API: a `Platform`, and what only Telegram has. */
export async function startTelegram({ token = TOKEN } = {}) {
  const world = createWorld(token);
  const methods = createMethods(world);
  const quietUntil = new Map();
  const updateOf = new Map();

  async function answer(call, response) {
    const { method, params } = call;
    const chat = String(params.chat_id);
    call.fault = WRITES.test(method) ? telegram.fault?.(call) : undefined;
    if (call.fault === 'drop') return response.destroy();
    if (call.fault === 'server-error') return response.writeHead(502).end('<h1>502 Bad Gateway</h1>');
    if (call.fault === 'rate-limit') quietUntil.set(chat, call.at + telegram.retryAfter * 1000);
    const retry_after =
      call.fault === 'rate-limit' ? telegram.retryAfter : Math.ceil((quietUntil.get(chat) - call.at) / 1000);
    if (retry_after > 0) refuse(`Too Many Requests: retry after ${retry_after}`, 429, { retry_after });
    if (telegram.intercept) await telegram.intercept(call, refuse);
    if (!Object.hasOwn(methods, method)) refuse('Not Found: method not found', 404);
    const working = methods[method](params, response);
    changed();
    const result = (await working) ?? true;
    if (call.fault === 'cut') response.destroy();
    else sendJson(response, 200, { ok: true, result });
  }

  const { server, url, close } = await serveLoopback(async (request, response, body) => {
    const [, isFile, givenToken, method] = /^(\/file)?\/bot([^/]*)\/(.*)/.exec(request.url) ?? [];
    const call = { at: performance.now(), method, params: undefined, fault: undefined, error: undefined };
    try {
      if (givenToken !== token) refuse('Unauthorized', 401);
      if (isFile) return void response.end(world.files.get(method.replace('files/', '')) ?? refuse('Not Found', 404));
      call.params = readParams(request.headers['content-type'], body);
      telegram.calls.push(call);
      await answer(call, response);
    } catch (error) {
      if (!error.refusal) throw error;
      call.error = error.message;
      const { refusal: error_code, message: description, parameters } = error;
      sendJson(response, error_code, { ok: false, error_code, description, parameters });
    }
  });

  function mediaOf({ kind, name, bytes }) {
    const file = world.addFile(name, bytes);
    if (kind !== 'image') return { [FIELDS[kind]]: file };
    const small = world.addFile(undefined, Buffer.from('thumbnail'));
    return {
      photo: [
        { ...small, width: 90, height: 90 },
        { ...file, file_name: undefined, width: 800, height: 800 },
      ],
    };
  }

  const telegram = {
    name: 'telegram',
    settings: { apiRoot: url, owners: [OWNER] },
    env: { TELEGRAM_BOT_TOKEN: token },
    owner: OWNER,
    user: '1002',
    stranger: '1003',
    group: { chat: String(GROUP), private: false },
    topics: [21, 22].map((thread) => ({ chat: String(FORUM), thread: String(thread), private: false })),
    /** `(call) => fault`. After `rate-limit`, the chat refuses every call for `retryAfter` seconds. */
    fault: undefined,
    close,

    connected: async () => void (await until(() => world.wakePoll, 'a poll')),
    /** `extra` adds to or overrides the fields of the Bot API's `Message`. */
    say(
      words,
      {
        from = OWNER,
        place = { chat: from, private: true },
        mention,
        replyTo,
        file,
        extra,
      }: SayOptions & { extra? } = {},
    ) {
      const name = `@${world.me.username}`;
      const text = !mention ? words : words.startsWith('/') ? words.replace(/^\S+/, `$&${name}`) : `${name} ${words}`;
      const [id, chat, thread] = [++world.lastMessageId, Number(place.chat), Number(place.thread) || undefined];
      const replied = world.messages.find((it) => String(it.id) === replyTo);
      const topicStart = thread && {
        message_id: thread,
        from: world.me,
        forum_topic_created: { name: `Topic ${thread}` },
      };
      const entities = entitiesOf(text);
      const wire = {
        message_id: id,
        date: Math.floor(Date.now() / 1000),
        chat: world.chatOf(chat),
        from: userOf(from),
        // Outside a forum, a reply in a group has a thread id that is no topic.
        message_thread_id: thread ?? (chat < 0 ? replied?.id : undefined),
        is_topic_message: thread && true,
        reply_to_message: replied ? world.wire(replied) : topicStart,
        ...(file
          ? { ...mediaOf(file), caption: text || undefined, caption_entities: entities }
          : { text: text || undefined, entities }),
        ...extra,
      };
      world.messages.push({ id, chat, thread, wire });
      updateOf.set(String(id), world.push({ message: wire }));
      return String(id);
    },
    redeliver(id) {
      updateOf.set(id, world.push({ message: updateOf.get(id).message }));
    },
    acknowledged: (id) => !world.pending.includes(updateOf.get(id)),
    press(shown, label, from = OWNER) {
      const message = world.messages.find((it) => String(it.id) === shown.id);
      const button = message.buttons.find((it) => it.text.startsWith(label));
      if (!button) throw new Error(`No button "${label}" among: ${message.buttons.map((it) => it.text)}`);
      const id = `press-${world.lastUpdateId}`;
      return new Promise((resolve) => {
        world.presses.set(id, resolve);
        const query = { id, from: userOf(from), message: world.wire(message), chat_instance: '1' };
        world.push({ callback_query: { ...query, data: button.callback_data } });
      });
    },
    /** Beside a `Shown`'s fields, each has `entities` and `silent`. */
    shown: (place = DIRECT) =>
      world.messages
        .filter((it) => it.fromBot && !it.deleted && isAt(place)(it))
        .map(({ id, text, entities, buttons, replyTo, file, silent }) => ({
          id: String(id),
          text,
          code: entities.filter((it) => it.type === 'pre').map((it) => text.slice(it.offset, it.offset + it.length)),
          buttons: buttons.map((button) => button.text),
          replyTo: replyTo && String(replyTo),
          pinged: pingsOf({ text, entities }),
          file,
          entities,
          silent,
        })),
    previews: (place = DIRECT) => world.previews.filter(isAt(place)).map((it) => it.text),

    url,
    server,
    /** Telegram's own state, to read or to change: `me`, `commands`, `webhook`, `topics`, `moved`. */
    world,
    /** Every call so far: `{ at, method, params, fault, error }`, timed by `performance.now()`. */
    calls: [],
    callsOf: (method) => telegram.calls.filter((call) => call.method === method),
    retryAfter: 1,
    /** `async (call, refuse)`, before any call takes effect: hold it up, or `refuse(description, code)`. */
    intercept: undefined,
    /** Queues a raw update. */
    push: world.push,
    addFile: world.addFile,
    /** Lists more owners in `settings`, and returns their ids. */
    addOwners(count) {
      const ids = Array.from({ length: count }, (_, index) => String(2000 + telegram.settings.owners.length + index));
      telegram.settings.owners.push(...ids);
      return ids;
    },
    /** The draft that a private chat shows now: `{ id, text, canStop }`. */
    draft: (place = DIRECT) => world.drafts.get(`${place.chat}/${place.thread}`),
    /** Presses the stop button of that draft. */
    stopDraft(place = DIRECT) {
      const draft = telegram.draft(place);
      if (!draft?.canStop) throw new Error('No draft with a stop button is shown');
      world.push({ stopped_message_generation: { chat: world.chatOf(Number(place.chat)), draft_id: draft.id } });
    },
    react(messageId, emoji, { from = OWNER, place = DIRECT } = {}) {
      const about = { chat: world.chatOf(Number(place.chat)), message_id: Number(messageId), user: userOf(from) };
      world.push({ message_reaction: { ...about, old_reaction: [], new_reaction: [{ type: 'emoji', emoji }] } });
    },
  };
  return telegram;
}
