import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { promisify } from 'node:util';
import { FarhandError, messageOf, systemCodeOf } from '../../core/errors.ts';
import { homeFolder } from '../../state/paths.ts';
import { connect, refuseInEngine } from '../client.ts';
import { report } from '../output.ts';

interface InstallOptions {
  bot?: string;
  tools?: string[];
  admin?: boolean;
  apply?: boolean;
  json?: boolean;
}

interface Entry {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** A client has a command that adds a server, or else only a file. */
type Client = { title: string } & ({ adds: string[] } | { file: string });

const CLIENTS = new Map<string, Client>([
  ['claude', { title: 'Claude Code', adds: ['claude', 'mcp', 'add', '--scope', 'user', 'farhand'] }],
  ['codex', { title: 'Codex', adds: ['codex', 'mcp', 'add', 'farhand'] }],
  [
    'claude-desktop',
    { title: 'Claude Desktop', file: 'claude_desktop_config.json (Settings, Developer, Edit Config)' },
  ],
  ['cursor', { title: 'Cursor', file: '~/.cursor/mcp.json' }],
]);

/** Absolute paths, since a desktop app has neither the shell's PATH nor its variables. */
function entryFor({ bot, tools, admin }: InstallOptions): Entry {
  const flags = [bot && ['--bot', bot], tools && ['--tools', tools.join(',')], admin && ['--admin']];
  return {
    command: process.execPath,
    args: [realpathSync(process.argv[1] ?? ''), 'mcp', ...flags.flatMap((flag) => flag || [])],
    env: process.env.FARHAND_HOME ? { FARHAND_HOME: homeFolder() } : undefined,
  };
}

const commandFor = (adds: string[], { command, args, env = {} }: Entry) => [
  ...adds,
  ...Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
  ...['--', command, ...args],
];

const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function instructions(client: Client, entry: Entry): string {
  if ('adds' in client) return `# ${client.title}\n${commandFor(client.adds, entry).map(quoted).join(' ')}`;
  const json = JSON.stringify({ mcpServers: { farhand: entry } }, null, 2);
  return `# ${client.title}: merge this into ${client.file}, then restart the app\n${json}`;
}

async function apply(client: Client | undefined, entry: Entry): Promise<string> {
  refuseInEngine();
  if (!client) throw new FarhandError('invalid_input', 'Name the client: farhand mcp install claude --apply');
  if (!('adds' in client))
    throw new FarhandError('unsupported', `${client.title} has no command for this.\n${instructions(client, entry)}`);
  const [program = '', ...args] = commandFor(client.adds, entry);
  try {
    await promisify(execFile)(program, args, { timeout: 60_000 });
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT')
      throw new FarhandError('not_found', `"${program}" is not on the PATH. Install ${client.title} first.`);
    const advice = `If it has an entry already, remove that first: ${program} mcp remove farhand`;
    throw new FarhandError('failed', `${messageOf(error).trim()}\n${advice}`);
  }
  return `Added farhand to ${client.title}. It is there from the next session on.`;
}

export function install(name: string | undefined, options: InstallOptions): Promise<void> {
  const entry = entryFor(options);
  const client = CLIENTS.get(name?.toLowerCase().replace('claude-code', 'claude') ?? '');
  const work = async () => {
    if (name && !client)
      throw new FarhandError('invalid_input', `"${name}" is not one of these: ${[...CLIENTS.keys()].join(', ')}.`);
    // A wrong bot or scope fails now, and not later inside the client.
    await connect({ bot: options.bot, door: 'token', tools: options.tools }).listTools();
    return { mcpServers: { farhand: entry }, applied: options.apply ? await apply(client, entry) : undefined };
  };
  const shown = client ? [client] : [...CLIENTS.values()];
  return report(options, work, ({ applied }) => applied ?? shown.map((each) => instructions(each, entry)).join('\n\n'));
}
