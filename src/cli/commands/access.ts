import { Argument, type Command, Option } from 'commander';
import type { Member } from '../../access/access.ts';
import { callTool } from '../client.ts';
import { type CommonOptions, report, table, withCommon } from '../output.ts';

type Options = CommonOptions & { channel?: string; role?: string };

interface Listed {
  policy: string;
  people: Member[];
  groups: { channel: string; chat: string; listen: string }[];
  pairing: (Omit<Member, 'role'> & { code: string })[];
}

const roleOption = () =>
  new Option('--role <role>', 'an owner runs the machine; a user may only talk to the agent').choices([
    'owner',
    'user',
  ]);
const channelOption = () => new Option('--channel <name>', 'which channel; needed if the bot has several');
const admitted = ({ name, channel, id, role }: Member) =>
  `${name} (${channel} ${id}) is now ${role === 'owner' ? 'an owner' : 'a user'}.`;

function formatList({ policy, people, groups, pairing }: Listed): string {
  const rows = [
    ...people.map(({ role, channel, id, name }) => [role, channel, id, name === id ? '' : name]),
    ...groups.map(({ channel, chat, listen }) => ['group', channel, chat, `answers ${listen}`]),
    ...pairing.map(({ channel, id, name, code }) => ['waiting', channel, id, `${name}, code ${code}`]),
  ];
  return `Policy: ${policy}\n${table(rows)}`;
}

export function define(command: Command): void {
  const verb = (name: string, description: string) => withCommon(command.command(name).description(description));

  verb('pair', 'let in the person who was given this code; the first becomes the owner')
    .argument('<code>')
    .addOption(roleOption())
    .action((code: string, options: Options) =>
      report(options, callTool<Member>(options.bot, 'access_pair', { code, role: options.role }), admitted),
    );

  verb('allow', 'let a person in by their id, as a user unless --role says otherwise')
    .argument('<id>')
    .addOption(roleOption())
    .addOption(channelOption())
    .action((id: string, { role, channel, ...options }: Options) =>
      report(options, callTool<Member>(options.bot, 'access_allow', { id, role, channel }), admitted),
    );

  verb('revoke', 'shut a person out')
    .argument('<id>')
    .addOption(channelOption())
    .action((id: string, { channel, ...options }: Options) =>
      report(options, callTool(options.bot, 'access_revoke', { id, channel }), () => `${id} no longer has access.`),
    );

  verb('list', 'list people, groups and waiting pairing requests').action((options: Options) =>
    report(options, callTool<Listed>(options.bot, 'access_list', {}), formatList),
  );

  verb('policy', 'choose whether strangers are offered a pairing code (pairing) or get silence (allowlist)')
    .addArgument(new Argument('<policy>').choices(['pairing', 'allowlist']))
    .action((policy: string, options: Options) =>
      report(options, callTool(options.bot, 'access_policy', { policy }), () => `Policy: ${policy}`),
    );
}
