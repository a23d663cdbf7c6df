import type { Engine, EngineDefinition, EnginePorts } from '../../core/engine.ts';
import { undoneOnAbort } from '../../core/timing.ts';
import { checkProgram, runBriefly } from '../process/checks.ts';
import { ClaudeSession } from './session.ts';

export function createEngine(definition: EngineDefinition, ports: EnginePorts): Engine {
  const sessions = new Set<ClaudeSession>();
  return {
    async open(options, emit, giveUp) {
      const session = new ClaudeSession(options, ports, emit, () => sessions.delete(session));
      sessions.add(session);
      await undoneOnAbort(giveUp, () => session.close(), session.start(definition.abilities.toolTimeoutMs));
      return session;
    },
    stored: async (launch, query) => (await import('./stored.ts')).storedSessions(launch, query),
    attachArgs: (sessionId) => ['--resume', sessionId],
    check: (launch) => checkProgram(definition, launch, async () => (await runBriefly(launch, ['auth', 'status'])).ok),
    async close() {
      await Promise.all([...sessions].map((session) => session.close()));
    },
  };
}
