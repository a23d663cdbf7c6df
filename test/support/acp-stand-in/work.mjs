/** The stand-in's agent loop: it asks the scripted model, and really runs the tools that the model calls. */
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { persona } from './personas.mjs';

export async function mount(server, params) {
  const headers = Object.fromEntries(server.headers.map(({ name, value }) => [name, value]));
  const rpc = async (method, params) => {
    const response = await fetch(server.url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
    });
    if (!response.ok) throw new Error(`MCP server ${server.name} answered ${response.status}`);
    const session = response.headers.get('mcp-session-id');
    if (session) headers['mcp-session-id'] = session;
    return JSON.parse((await response.text()).match(/\{.*\}/g).at(-1)).result;
  };
  await rpc('initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'agent', version: '1' },
  });
  const { tools } = await rpc('tools/list', {});
  if (persona.shows && !persona.shows(server.name, params)) return [];
  return tools.map(({ name, inputSchema }) => ({
    name: persona.mcpName(server.name, name),
    properties: inputSchema.properties,
    run: async (input) => JSON.stringify((await rpc('tools/call', { name, arguments: input })).content),
  }));
}

async function ask({ questions }, { client, sessionId, toolCallId }) {
  const answers = [];
  if (persona.asksBy === 'form') {
    const fields = questions.map(({ options }, at) => [
      `q${at}`,
      { type: 'string', enum: options.map(({ label }) => label) },
    ]);
    const message = questions.map(({ question }) => question).join('\n');
    const requestedSchema = { type: 'object', properties: Object.fromEntries(fields) };
    return JSON.stringify(
      await client.request('elicitation/create', { sessionId, mode: 'form', message, requestedSchema }),
    );
  }
  for (const { question, options } of questions) {
    const { outcome } = await client.request('session/request_permission', {
      sessionId,
      toolCall: { toolCallId, title: question },
      options: options.map(({ label }, at) => ({ optionId: `o${at}`, name: label, kind: 'allow_once' })),
    });
    answers.push(options[outcome.optionId?.slice(1)]?.label);
  }
  return answers.join();
}

const file = { file_path: { type: 'string' } };
const BUILT_IN = [
  {
    name: 'bash',
    run: ({ command }, { cwd }) => text(spawn('sh', ['-c', command], { cwd, detached: true }).stdout),
  },
  { name: 'write', properties: file, run: (input) => writeFileSync(input.file_path, input.content) ?? 'Written.' },
  {
    name: 'read',
    properties: file,
    free: (input, { cwd }) => input.file_path.startsWith(`${cwd}/`),
    run: (input) => readFileSync(input.file_path, 'utf8'),
  },
  ...(persona.asksBy ? [{ name: 'AskUserQuestion', free: () => true, run: ask }] : []),
];

async function complete(session, tools, { signal, say }) {
  const response = await fetch(`${process.env.STAND_IN_MODEL}/v1/chat/completions`, {
    method: 'POST',
    signal,
    body: JSON.stringify({
      model: session.model,
      reasoning_effort: session.effort,
      messages: [{ role: 'system', content: session.system ?? '' }, ...session.messages],
      tools: tools.map(({ name, properties = {} }) => ({ function: { name, parameters: { properties } } })),
    }),
  });
  if (!response.ok) return { error: { status: response.status, ...(await response.json()).error } };
  const reply = { content: '' };
  let rest = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (rest + chunk).split('\n\n');
    rest = events.pop();
    for (const event of events.filter((each) => each.startsWith('data: {'))) {
      const { choices, usage } = JSON.parse(event.slice('data: '.length));
      const { content = '', tool_calls } = choices[0].delta;
      if (content) await say(content);
      Object.assign(reply, { content: reply.content + content, usage, call: reply.call ?? tool_calls?.[0] });
    }
  }
  return reply;
}

async function useTool(tool, { id: toolCallId, function: { name, arguments: json } }, session, turn) {
  const { client, sessionId, update, signal } = turn;
  const input = JSON.parse(json);
  const described = { toolCallId, ...persona.describe(name, input) };
  await update({ sessionUpdate: 'tool_call', status: 'in_progress', ...described });
  let allowed = !persona.asks(session) || tool.free?.(input, session);
  if (!allowed) {
    const toolCall = persona.bareRequests ? { toolCallId } : described;
    const options = persona.permissions;
    const { outcome } = await client.request('session/request_permission', { sessionId, toolCall, options });
    const { kind } = options.find(({ optionId }) => optionId === outcome.optionId) ?? {};
    if (outcome.outcome === 'selected' && !kind?.endsWith('_once')) throw new Error(`Bad option ${outcome.optionId}`);
    allowed = kind === 'allow_once';
  }
  const cancelled = new Promise((resolve) => signal.addEventListener('abort', () => resolve('Cancelled.')));
  const result = allowed
    ? await Promise.race([tool.run(input, { ...turn, ...session, toolCallId }), cancelled])
    : 'Denied.';
  await update({ sessionUpdate: 'tool_call_update', toolCallId, status: allowed ? 'completed' : 'failed' });
  return result;
}

export async function work(session, mounted, turn) {
  const tools = [...BUILT_IN, ...mounted];
  const usage = { inputTokens: 0, outputTokens: 0 };
  for (;;) {
    const { error, content, call, usage: spent } = await complete(session, tools, turn);
    if (error) {
      await turn.say(persona.fail(error));
      return { stopReason: 'end_turn' };
    }
    usage.inputTokens += spent.prompt_tokens;
    usage.outputTokens += spent.completion_tokens;
    session.messages.push({ role: 'assistant', content });
    if (persona.reportsContext)
      await turn.update({ sessionUpdate: 'usage_update', used: spent.total_tokens, size: 1000 });
    if (!call) return { stopReason: 'end_turn', ...(persona.reportsUsage && { usage }) };
    const tool = tools.find(({ name }) => name === call.function.name);
    session.messages.push({ role: 'tool', content: await useTool(tool, call, session, turn) });
  }
}
