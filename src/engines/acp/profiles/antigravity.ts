import type { Profile } from '../profile.ts';

export const antigravity: Profile = {
  about: {
    name: 'antigravity',
    title: 'Antigravity',
    command: 'agy',
    fixes: { install: "Install the Antigravity CLI with Google's installer", login: 'agy (then sign in)' },
    abilities: { toolTimeoutMs: 180_000, context: false, meters: ['tokens'] },
    optIn:
      "Google's terms treat use of Antigravity through third-party software as a breach that can end the account. " +
      'Read them first, and prefer an API key to a personal login.',
    unasked: 'Whatever its `default` mode and its own settings allow.',
    testedWith: 'a stand-in',
  },
  start: () => ({ args: ['acp'] }),
  // Without `eagerMcpServers`, the model sees our tools only behind a generic one.
  instructionsBy: (append) => ({ antigravity: { systemPrompt: { append }, eagerMcpServers: ['farhand'] } }),
  ownTool: /^mcp_farhand_[a-z0-9_]+$/,
  refine: ({ input }) => ({ input: { ...input, command: input.command ?? input.CommandLine } }),
  failureText: /^⚠\uFE0F? ?[A-Z_]+ \(code \d+\): /,
  attachArgs: (id) => ['--conversation', id],
};
