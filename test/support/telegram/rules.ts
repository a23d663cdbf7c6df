/** What the Bot API accepts as text, buttons and files, and how it refuses the rest. */

const PREFIXES = { 400: 'Bad Request: ', 403: 'Forbidden: ', 409: 'Conflict: ' };
const ENTITY_TYPES = /^(bold|italic|underline|strikethrough|spoiler|code|pre|text_link|(expandable_)?blockquote)$/;
const MB = 1024 * 1024;

export function refuse(why, code = 400, parameters?): never {
  throw Object.assign(new Error((PREFIXES[code] ?? '') + why), { refusal: code, parameters });
}

const endOf = (entity) => entity.offset + entity.length;
const overlap = (a, b) => a.offset < endOf(b) && b.offset < endOf(a);

/** The text and entities that Telegram keeps: it trims the ends and drops entities after the hundredth. */
export function acceptText(given = '', givenEntities = [], { limit = 4096, mayBeEmpty = false } = {}) {
  if (!given.isWellFormed()) refuse('strings must be encoded in UTF-8');
  for (const entity of givenEntities) {
    const { type, offset, length, url } = entity;
    const inside = Number.isInteger(offset) && offset >= 0 && length > 0 && endOf(entity) <= given.length;
    if (!ENTITY_TYPES.test(type)) refuse("can't parse MessageEntity: Unsupported type specified");
    if (!inside || !given.slice(offset, offset + length).isWellFormed()) {
      refuse(`can't parse entities: entity at ${offset} lies outside the text or inside a character`);
    }
    if (type === 'text_link' && !/^(https?:\/\/[^/\s]+\.[^/\s]+|tg:\/\/)/i.test(url)) {
      refuse(`entity URL '${url}' is invalid: Wrong HTTP URL`);
    }
    if (type === 'blockquote' && givenEntities.some((it) => it !== entity && it.type === type && overlap(it, entity))) {
      refuse("can't parse entities: quotes can't be nested");
    }
  }
  const lead = Math.min(given.length - given.trimStart().length, ...givenEntities.map((entity) => entity.offset));
  const text = given.slice(lead).trimEnd();
  if (!text && !mayBeEmpty) refuse(given ? 'text must be non-empty' : 'message text is empty');
  if (text.length > limit) refuse(limit === 4096 ? 'message is too long' : 'message caption is too long');
  const entities = givenEntities
    .slice(0, 100)
    .map((it) => ({ ...it, offset: it.offset - lead, length: Math.min(it.length, text.length + lead - it.offset) }))
    .filter((it) => it.length > 0);
  return { text, entities };
}

export function acceptButtons(markup) {
  const buttons = markup?.inline_keyboard.flat() ?? [];
  if (buttons.length > 100) refuse('reply markup is too long');
  for (const { text, callback_data: data } of buttons) {
    if (!text) refuse("can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard");
    if (!data || Buffer.byteLength(data) > 64) refuse('BUTTON_DATA_INVALID');
  }
  return buttons;
}

/** A photo must look like one; only a PNG's dimensions are read. */
export function acceptUpload(field, bytes) {
  if (!bytes?.length) refuse('file must be non-empty');
  if (bytes.length > 50 * MB) refuse('Request Entity Too Large', 413);
  if (field !== 'photo') return;
  if (bytes.length > 10 * MB) refuse(`file of size ${bytes.length} bytes is too big for a photo`);
  const head = bytes.toString('latin1', 0, 4);
  if (!/^(\x89PNG|\xff\xd8|RIFF|GIF8)/.test(head)) refuse('IMAGE_PROCESS_FAILED');
  if (head !== '\x89PNG' || bytes.length < 24) return;
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (width + height > 10_000 || width > height * 20 || height > width * 20) refuse('PHOTO_INVALID_DIMENSIONS');
}

/** Whom a message notifies: by a link to a person, or by a name that Telegram finds outside code and links. */
export function pingsOf({ text, entities }) {
  const inert = entities.filter((entity) => /code|pre|text_link/.test(entity.type));
  const named = [...text.matchAll(/(?<!\w)@(\w{3,})/g)]
    .filter((match) => !inert.some((entity) => overlap(entity, { offset: match.index, length: match[0].length })))
    .map((match) => match[1].replace(/^user(?=\d+$)/, ''));
  return [...entities.flatMap((entity) => /^tg:\/\/user\?id=(\d+)/.exec(entity.url)?.[1] ?? []), ...named];
}

/** A call's parameters. In a multipart body, nested values are JSON and a file becomes `{ name, bytes }`. */
export function readParams(contentType = '', body) {
  const boundary = /boundary=(.+)/.exec(contentType)?.[1];
  if (!boundary) return body.length ? JSON.parse(body) : {};
  const params = {};
  const mark = `\r\n--${boundary}`;
  for (let at = boundary.length + 2, end = body.indexOf(mark, at); end >= 0; end = body.indexOf(mark, at)) {
    const blank = body.indexOf('\r\n\r\n', at);
    const headers = body.toString('utf8', at, blank);
    const bytes = body.subarray(blank + 4, end);
    const key = /;\s*name="(.*?)"/.exec(headers)[1];
    const name = /filename="?([^";\r]*)/.exec(headers)?.[1];
    if (name !== undefined) params[key] = { name, bytes };
    else params[key] = /^reply_|entities$|_id$|^disable_/.test(key) ? JSON.parse(bytes) : String(bytes);
    at = end + mark.length;
  }
  return params;
}
