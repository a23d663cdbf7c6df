import { Refusal } from './world.ts';

/** What Discord's API refuses in a request's body. */

export function demand(condition, rule) {
  if (!condition) throw new Refusal(400, 50035, `Invalid Form Body: ${rule}`);
}

const within = (text, longest) => typeof text === 'string' && text.length >= 1 && text.length <= longest;

export function checkMessage({ content = '', components = [], nonce, allowed_mentions }, hasFile = false) {
  demand(content.length <= 2000, 'content must be 2000 or fewer in length');
  demand(content.isWellFormed(), 'content must be valid Unicode');
  demand(nonce === undefined || within(nonce, 25), 'nonce must be 25 or fewer in length');
  demand(!(allowed_mentions?.parse?.includes('users') && allowed_mentions.users), 'users are listed and parsed');
  demand(components.length <= 5, 'at most 5 rows');
  for (const row of components)
    demand(row.type === 1 && row.components.length >= 1 && row.components.length <= 5, '1 to 5 buttons a row');
  const buttons = components.flatMap((row) => row.components);
  for (const { type, style, label, custom_id } of buttons) {
    demand(type === 2 && style >= 1 && style <= 4 && within(label, 80) && within(custom_id, 100), 'a valid button');
  }
  demand(new Set(buttons.map(({ custom_id }) => custom_id)).size === buttons.length, 'custom_id must be unique');
  if (!content.trim() && !hasFile && !buttons.length) throw new Refusal(400, 50006, 'Cannot send an empty message');
}

export function checkCommands(commands) {
  demand(commands.length <= 100, 'at most 100 commands');
  demand(new Set(commands.map(({ name }) => name)).size === commands.length, 'command names must be unique');
  for (const { name, description, description_localizations = {} } of commands.flatMap((c) => [
    c,
    ...(c.options ?? []),
  ])) {
    demand(/^[-_\p{Ll}\p{Lo}\p{N}]{1,32}$/u.test(name), `the name ${name}`);
    for (const text of [description, ...Object.values(description_localizations)])
      demand(within(text, 100), `the description of ${name}`);
  }
}

/** Without `allowed_mentions`, every mention in the text pings, and so does a reply. */
export function pingsOf({ content = '', allowed_mentions: allowed }, quoted?) {
  const parses = (kind) => !allowed || allowed.parse?.includes(kind);
  const named = (pattern) => [...content.matchAll(pattern)].map((match) => match[1]);
  return [
    ...named(/<@!?(\d+)>/g).filter((id) => parses('users') || allowed.users?.includes(id)),
    ...(parses('roles') ? named(/<@&(\d+)>/g) : []),
    ...(parses('everyone') ? named(/@(everyone|here)/g) : []),
    ...(quoted && (!allowed || allowed.replied_user) ? [quoted.author.id] : []),
  ];
}
