import { Argument, type Command } from 'commander';
import type { ChannelDefinition, SetupDialogue } from '../../core/channel.ts';
import { FarhandError } from '../../core/errors.ts';
import { createBot } from '../../hub/first-run.ts';
import { openOfflineBot } from '../../hub/offline.ts';
import { CHANNELS } from '../../hub/parts.ts';
import { unquote, updateEnv } from '../../state/files.ts';
import { readHubAddress } from '../../state/hub-address.ts';
import { homeFolder, impliedBot } from '../../state/paths.ts';
import { refuseInEngine } from '../client.ts';
import { type CommonOptions, report, withCommon } from '../output.ts';

type Options = CommonOptions & Record<string, string | undefined>;

const PLATFORMS = CHANNELS.filter((channel) => channel.setup);

const flagOf = (name: string) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

async function prompted(ask: (prompts: typeof import('@clack/prompts')) => Promise<string | symbol>): Promise<string> {
  const answer = await ask(await import('@clack/prompts'));
  if (typeof answer === 'symbol') throw new FarhandError('cancelled', 'Nothing was changed.');
  return answer;
}

function dialogueOf(options: Options): SetupDialogue {
  return {
    flags: options,
    say: (text) => console.error(text),
    async ask(flag, message, { secret } = {}) {
      const given = options[flag];
      if (given !== undefined) return unquote(given);
      if (!process.stdin.isTTY)
        throw new FarhandError('invalid_input', `There is no terminal to ask at. Pass ${flagOf(flag)}.`);
      return unquote(await prompted((prompts) => (secret ? prompts.password({ message }) : prompts.text({ message }))));
    },
  };
}

async function pickPlatform(name?: string): Promise<ChannelDefinition | undefined> {
  const options = PLATFORMS.map(({ name: value, title: label }) => ({ value, label }));
  const picked =
    name ??
    (process.stdin.isTTY
      ? await prompted((prompts) => prompts.select({ message: 'Which platform?', options }))
      : options[0]?.value);
  return PLATFORMS.find((platform) => platform.name === picked);
}

async function setUp(name: string | undefined, options: Options) {
  refuseInEngine();
  const platform = await pickPlatform(name);
  if (!platform?.setup) throw new FarhandError('invalid_input', 'Name a platform.');
  const home = homeFolder();
  const botName = options.bot ?? impliedBot(home);
  createBot(home, botName);
  const { settings, paths, access } = openOfflineBot(home, botName);
  const current = { settings: settings.section({ key: platform.name, schema: platform.settings }), env: settings.env };
  const result = await platform.setup.run(dialogueOf(options), current);
  settings.edit((raw) => {
    const section: Record<string, unknown> = { ...(raw[platform.name] as object) };
    for (const [key, value] of Object.entries(result.settings)) {
      section[key] = Array.isArray(value) ? [...new Set([section[key] ?? [], value].flat().map(String))] : value;
    }
    raw[platform.name] = section;
  });
  updateEnv(paths.env, result.secrets);
  const hasOwner = access.members().some(({ channel, role }) => channel === platform.name && role === 'owner');
  return { bot: botName, channel: platform.name, hasOwner, hubRunning: !!readHubAddress(home) };
}

export function define(command: Command): void {
  withCommon(command).addArgument(new Argument('[platform]').choices(PLATFORMS.map(({ name }) => name)));
  const flags = new Map<string, string[]>();
  for (const { name, setup } of PLATFORMS) {
    for (const [flag, help] of Object.entries(setup?.flags ?? {}))
      flags.set(flagOf(flag), [...(flags.get(flagOf(flag)) ?? []), `${name}: ${help}`]);
  }
  for (const [flag, helps] of flags) command.option(`${flag} <value>`, helps.join('; '));
  command.action((name: string | undefined, options: Options) =>
    report(options, setUp(name, options), ({ hasOwner, hubRunning }) => {
      const start = hubRunning
        ? 'Saved. The running hub takes it up by itself.'
        : 'Saved. Start the hub: farhand serve';
      return `${start}\nThen write to the bot${hasOwner ? '.' : ', and it replies with the command that pairs you.'}`;
    }),
  );
}
