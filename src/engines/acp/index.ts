import type { EngineDefinition } from '../../core/engine.ts';
import type { Profile } from './profile.ts';
import { antigravity } from './profiles/antigravity.ts';
import { custom } from './profiles/custom.ts';
import { deepseek } from './profiles/deepseek.ts';
import { gemini } from './profiles/gemini.ts';
import { kimi } from './profiles/kimi.ts';
import { opencode } from './profiles/opencode.ts';

function define(profile: Profile): EngineDefinition {
  const { abilities, ...about } = profile.about;
  const definition: EngineDefinition = {
    ...about,
    abilities: {
      mcp: true,
      toolTimeoutMs: 60_000,
      images: true,
      questions: false,
      steer: profile.steerMethod !== undefined,
      fork: false,
      compact: profile.compact !== undefined,
      context: true,
      goal: false,
      goalBudget: false,
      review: false,
      fast: false,
      sandbox: false,
      meters: [],
      spare: true,
      // The protocol lets an agent act without asking. Only a profile that has seen it ask about everything says otherwise.
      unguarded: true,
      ...abilities,
    },
    load: async (ports) => (await import('./engine.ts')).createEngine(definition, profile, ports),
  };
  return definition;
}

export const acpEngines: EngineDefinition[] = [kimi, deepseek, antigravity, opencode, gemini].map(define);

/** Any other ACP agent. Its command and arguments come from config alone. */
export const customAcpEngine = (name: string, options: { mcp: boolean }): EngineDefinition =>
  define(custom(name, options.mcp));
