/** How each imitated agent differs, as far as its sources and other clients' notes tell. */
import { RequestError } from '@agentclientprotocol/sdk';

const select = (id, category, currentValue, options) => ({
  type: 'select',
  id,
  name: id,
  category,
  currentValue,
  options,
});
const values = (...names) => names.map((value) => ({ value, name: value }));
const option = (optionId, kind) => ({ optionId, name: optionId, kind });
const KINDS = { bash: 'execute', write: 'edit', read: 'read' };

const plain = {
  args: [],
  capabilities: {
    loadSession: true,
    promptCapabilities: { image: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {}, systemPrompt: {} },
  },
  startMode: 'default',
  modes: ['default', 'yolo'],
  commands: ['tidy', 'yolo'],
  reportsContext: true,
  asksBy: 'form',
  options: ({ model = 'small', effort = 'low' }) => [
    select('model', 'model', model, values('small', 'large')),
    select('effort', 'thought_level', effort, values('low', 'high')),
  ],
  systemPrompt: (params) => params.systemPrompt?.content[0].text,
  mcpName: (server, tool) => `mcp__${server}__${tool}`,
  describe: (name, input) => ({
    title: name,
    kind: KINDS[name] ?? 'other',
    rawInput: input,
    locations: input.file_path ? [{ path: input.file_path }] : [],
  }),
  permissions: [option('always', 'allow_always'), option('no', 'reject_once'), option('yes', 'allow_once')],
  asks: (session) => session.mode === 'default',
  fail({ status, message }) {
    throw status === 401 ? RequestError.authRequired() : new RequestError(-32603, message);
  },
};

const model = (name) => ({ value: JSON.stringify(['deepseek-official', name]), name });

const deepseek = {
  ...plain,
  args: ['--profile', 'acp'],
  capabilities: { mcpCapabilities: { http: true }, sessionCapabilities: { list: {}, resume: {}, close: {} } },
  modes: undefined,
  commands: undefined,
  asksBy: undefined,
  bareRequests: true,
  needsServers: true,
  options: (session) => [
    select('model', 'model', session.model ?? model('deepseek-v4-flash').value, [
      { group: 'deepseek-official', name: 'DeepSeek', options: [model('deepseek-v4-flash'), model('deepseek-v4-pro')] },
    ]),
    select('effort', 'thought_level', session.effort ?? 'high', values('off', 'high')),
  ],
  systemPrompt: () => undefined,
  describe: (name, input) => ({ title: name, kind: 'other', rawInput: input }),
  permissions: [option('allow-once', 'allow_once'), option('reject-once', 'reject_once')],
  asks: () => process.env.DSH_PERMISSION_MODE === 'read-only',
  fail({ message }) {
    throw new RequestError(-32603, `turn failed: ${message}`);
  },
};

const antigravity = {
  ...plain,
  args: ['acp'],
  capabilities: {
    loadSession: true,
    promptCapabilities: { image: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
  startMode: 'auto',
  modes: ['default', 'accept-edits', 'auto', 'plan'],
  commands: undefined,
  reportsContext: false,
  reportsUsage: true,
  echoes: true,
  asksBy: 'permission',
  systemPrompt: (params) => params._meta?.antigravity?.systemPrompt?.append,
  shows: (server, params) => server !== 'farhand' || params._meta?.antigravity?.eagerMcpServers?.includes(server),
  mcpName: (server, tool) => `mcp_${server}_${tool}`,
  describe: (name, input) => ({ ...plain.describe(name, { ...input, toolSummary: name }), name, title: `Run ${name}` }),
  permissions: [option('allow', 'allow_once'), option('deny', 'reject_once')],
  fail: ({ status, message }) =>
    `⚠ ${status === 429 ? 'RESOURCE_EXHAUSTED' : 'UNAUTHENTICATED'} (code ${status}): ${message}`,
};

export const persona = { deepseek, antigravity }[process.env.STAND_IN] ?? plain;
