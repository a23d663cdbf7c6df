import type { EngineDefinition } from '../../core/engine.ts';

export const claude: EngineDefinition = {
  name: 'claude',
  title: 'Claude Code',
  command: 'claude',
  fixes: { install: 'npm install -g @anthropic-ai/claude-code', login: 'claude auth login' },
  abilities: {
    mcp: true,
    toolTimeoutMs: 86_400_000,
    images: true,
    questions: true,
    steer: true,
    fork: true,
    compact: true,
    context: true,
    goal: true,
    goalBudget: false,
    review: true,
    fast: true,
    sandbox: false,
    meters: ['tokens', 'cost'],
    spare: true,
  },
  unasked: 'Web searches, and whatever your own Claude Code hooks run or approve.',
  testedWith: 'the real program',
  load: async (ports) => (await import('./engine.ts')).createEngine(claude, ports),
};
