/**
 * A strict stand-in for the ACP agents that cannot be installed. The SDK checks every request against the schema, and
 * it refuses what the agent that STAND_IN names would refuse, or does not advertise.
 */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';
import { persona } from './personas.mjs';
import { mount, work } from './work.mjs';

if (process.argv.slice(2).join() !== persona.args.join())
  throw new Error(`Unknown arguments: ${process.argv.slice(2)}`);

const folder = join(process.env.HOME, 'sessions');
mkdirSync(folder, { recursive: true });
const saved = () => readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
const save = () => writeFileSync(join(folder, session.sessionId), JSON.stringify(session));
const { capabilities } = persona;
let session;
let mounted;
let running;

function insist(condition, complaint) {
  if (!condition) throw new RequestError(-32602, complaint);
}

async function activate(opened, { params, client }) {
  if (process.env.STAND_IN_SIGNED_OUT) throw RequestError.authRequired();
  insist(opened?.cwd === params.cwd, 'No such session in this folder');
  insist(!params.systemPrompt || capabilities.sessionCapabilities.systemPrompt, 'systemPrompt was not advertised');
  session = { ...opened, system: persona.systemPrompt(params) ?? opened.system };
  const mounts = params.mcpServers.map((server) => mount(server, params));
  mounted = (await Promise.all(persona.needsServers ? mounts : mounts.map((each) => each.catch(() => [])))).flat();
  save();
  const { sessionId, mode: currentModeId } = session;
  const availableCommands = persona.commands?.map((name) => ({ name, description: `Runs ${name}` }));
  const update = { sessionUpdate: 'available_commands_update', availableCommands };
  if (availableCommands) setImmediate(() => client.notify('session/update', { sessionId, update }));
  const modes = persona.modes && { currentModeId, availableModes: persona.modes.map((id) => ({ id, name: id })) };
  return { sessionId, modes, configOptions: persona.options(session) };
}

function turnOf({ params: { sessionId }, client }) {
  const update = (update) => client.notify('session/update', { sessionId, update });
  const say = (text, sessionUpdate = 'agent_message_chunk') =>
    update({ sessionUpdate, content: { type: 'text', text } });
  return { client, sessionId, update, say };
}

async function prompt(context) {
  const { sessionId, prompt: blocks } = context.params;
  insist(sessionId === session?.sessionId && !running, 'No such session, or it is busy');
  insist(
    capabilities.promptCapabilities?.image || blocks.every(({ type }) => type === 'text'),
    'Only text is accepted',
  );
  const turn = turnOf(context);
  const command = persona.commands?.find((name) => blocks[0].text?.startsWith(`/${name}`));
  if (command) return turn.say(`Ran ${command}.`).then(() => ({ stopReason: 'end_turn' }));
  const content = blocks.map(({ text, mimeType, data }) =>
    data ? { image_url: { url: `data:${mimeType};base64,${data}` } } : { text },
  );
  session.messages.push({ role: 'user', content });
  running = new AbortController();
  try {
    if (persona.echoes) await turn.say(blocks[0].text, 'user_message_chunk');
    return await work(session, mounted, { ...turn, signal: running.signal });
  } catch (error) {
    if (running.signal.aborted) return { stopReason: 'cancelled' };
    throw error;
  } finally {
    running = undefined;
    save();
  }
}

const find = ({ params }) => saved().find(({ sessionId }) => sessionId === params.sessionId);

const app = agent({ name: 'stand-in' })
  .onRequest('initialize', ({ params: { clientCapabilities: can, clientInfo } }) => {
    insist(clientInfo?.name === 'farhand', 'The client must give its true name');
    insist(!can.terminal && !can.fs?.readTextFile && !can.fs?.writeTextFile, 'Files and terminals must not be offered');
    return { protocolVersion: 1, agentCapabilities: capabilities, agentInfo: { name: 'stand-in', version: '1.2.3' } };
  })
  .onRequest('session/new', (context) =>
    activate({ sessionId: randomUUID(), cwd: context.params.cwd, mode: persona.startMode, messages: [] }, context),
  )
  .onRequest('session/list', ({ params }) => {
    const all = saved().filter(({ messages }) => messages.length > 0);
    const at = Number(params.cursor ?? 0);
    const sessions = all.slice(at, at + 1).map(({ sessionId, cwd }) => ({ sessionId, cwd }));
    return { sessions, nextCursor: at + 1 < all.length ? String(at + 1) : undefined };
  })
  .onRequest('session/set_mode', ({ params: { modeId } }) => {
    insist(persona.modes?.includes(modeId), `No mode ${modeId}`);
    session.mode = modeId;
    return {};
  })
  .onRequest('session/set_config_option', ({ params: { configId, value } }) => {
    const offered = persona.options(session).find(({ id }) => id === configId)?.options ?? [];
    insist(
      offered.flatMap((each) => each.options ?? each).some((each) => each.value === value),
      `No value ${value}`,
    );
    session[configId] = value;
    return { configOptions: persona.options(session) };
  })
  .onRequest('session/prompt', prompt)
  .onNotification('session/cancel', () => running?.abort());

if (capabilities.sessionCapabilities.resume)
  app.onRequest('session/resume', (context) => activate(find(context), context));
if (capabilities.loadSession) {
  app.onRequest('session/load', async (context) => {
    const replies = find(context)?.messages.filter(({ role }) => role === 'assistant') ?? [];
    for (const { content } of replies) await turnOf(context).say(content);
    return activate(find(context), context);
  });
}

await app.connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin))).closed;
process.exit();
