import type { Check } from '../../core/ports.ts';
import { readJsonObject } from '../../state/files.ts';
import { botPaths, listBots } from '../../state/paths.ts';
import type { Bot } from '../bot.ts';
import { busSection, configOf, lists } from './config.ts';
import { crewsOf } from './crews.ts';
import { texts } from './texts.ts';

/** No hub runs, so the other bot's word is read from its file. */
function problemWith(bot: Bot, name: string): string | undefined {
  const { home } = bot.paths;
  const other = listBots(home).find((folder) => folder.toLowerCase() === name);
  if (other === bot.name) return undefined;
  if (!other) return `There is no bot "${name}".`;
  if (!lists(configOf(bot), other)) return texts.en.oneSided(bot.name, other);
  try {
    const { enabled, bus } = readJsonObject(botPaths(home, other).config);
    if (enabled === false) return `${other} is switched off.`;
    return lists(busSection.schema.parse(bus), bot.name) ? undefined : texts.en.oneSided(other, bot.name);
  } catch {
    return `The config.json of ${other} is broken.`;
  }
}

/** Every name in the `bus` section must lead somewhere. */
export function checkBus(bot: Bot): Check[] {
  const { peers, parallel, chain, verifier, crew } = configOf(bot);
  const named = [peers === '*' ? [] : peers, parallel, chain, verifier, crew.coordinator, Object.values(crew.roles)];
  const problems = [...new Set(named.flat())].map((name) => name && problemWith(bot, name));
  if (!crewsOf(bot).has(crew.workflow)) problems.push(`There is no crew "${crew.workflow}".`);
  const fix = `Check "bus" in ${bot.paths.config}`;
  return problems.flatMap((detail): Check[] => (detail ? [{ name: 'Bus', status: 'warn', detail, fix }] : []));
}
