import type { AccessLists } from '../core/channel.ts';
import { FarhandError } from '../core/errors.ts';
import { defineSection, gained, type Section } from '../state/config.ts';
import type { Migrations } from '../state/database.ts';
import { type BotPaths, DEFAULT_BOT } from '../state/paths.ts';
import { CORE_MIGRATIONS } from '../state/schema.ts';
import type { SettingsRules } from '../state/settings.ts';
import { CAPABILITIES, CHANNELS, ENGINES } from './parts.ts';

/** What the parts add to a bot's settings and database. */

const everyone = ({ owners, users, groups }: AccessLists) => [...owners, ...users, ...groups];

/** The rest of a channel's section says where its messages and its token go. */
const route = (settings: AccessLists) => JSON.stringify({ ...settings, owners: [], users: [], groups: [] });

export const CHANNEL_SECTIONS: Section<AccessLists>[] = CHANNELS.map(({ name, settings }) =>
  defineSection(
    name,
    settings.prefault({}),
    (before, after) =>
      gained(before.owners, after.owners) ||
      gained(everyone(before), everyone(after)) ||
      route(before) !== route(after),
  ),
);

export const BOT_MIGRATIONS: Migrations = {
  core: CORE_MIGRATIONS,
  ...Object.fromEntries(CAPABILITIES.map(({ name, migrations = [] }) => [name, migrations])),
};

export function settingsRules(name: string, paths: BotPaths): SettingsRules {
  const channelSecrets = CHANNELS.flatMap(({ secrets, optionalSecrets = [] }) => [...secrets, ...optionalSecrets]);
  return {
    sections: [...CHANNEL_SECTIONS, ...CAPABILITIES.flatMap(({ sections = [] }) => sections)],
    secrets: [...channelSecrets, ...CAPABILITIES.flatMap(({ secrets = [] }) => secrets)],
    notInherited: name === DEFAULT_BOT ? [] : channelSecrets,
    check({ engine, engines, home }) {
      const refuse = (problem: string) => new FarhandError('invalid_input', `${paths.config}: ${problem}`);
      const builtIn = ENGINES.builtIn.map((definition) => definition.name);
      for (const [key, { command }] of Object.entries(engines)) {
        if (key !== key.toLowerCase())
          throw refuse(`"engines.${key}" must be in lower case: write "${key.toLowerCase()}"`);
        if (!builtIn.includes(key) && !command)
          throw refuse(`"engines.${key}" needs a "command", or one of these names: ${builtIn.join(', ')}`);
      }
      const known = [...new Set([...builtIn, ...Object.keys(engines)])];
      if (!known.includes(engine)) throw refuse(`"engine" must be one of ${known.join(', ')}, not "${engine}"`);
      const channels = CHANNELS.map((channel) => channel.name);
      if (home && !channels.includes(home.split(':')[0] ?? ''))
        throw refuse(`"home" must begin with one of ${channels.join(', ')}`);
    },
  };
}
