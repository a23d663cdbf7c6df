import type { ToolKind } from '@agentclientprotocol/sdk';
import type { Profile } from '../profile.ts';

/** It gives every call the kind `other`. */
const KINDS: Record<string, ToolKind> = { bash: 'execute', write: 'edit', edit: 'edit', read: 'read' };

export const deepseek: Profile = {
  about: {
    name: 'deepseek',
    title: 'DeepSeek Harness',
    command: 'dsh',
    fixes: { install: 'npm install -g @deepseek-ai/dsh', login: 'Set DEEPSEEK_API_KEY' },
    abilities: { images: false },
    unasked: "Whatever its read-only sandbox permits, such as reading any file, and perhaps other servers' tools.",
    testedWith: 'a stand-in',
  },
  node: [24, 9],
  // It asks only for what its sandbox forbids, so it gets the tightest.
  start: () => ({ args: ['--profile', 'acp'], env: { DSH_PERMISSION_MODE: 'read-only' } }),
  ownTool: /^mcp__farhand__[a-z0-9]+(_[a-z0-9]+)*$/,
  refine: ({ name, input }) => ({
    kind: KINDS[name] ?? 'other',
    paths: [input.file_path, input.path].filter((path) => typeof path === 'string'),
  }),
};
