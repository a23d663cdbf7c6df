/** The program that a campaign runs is a copy, so that a rebuild cannot disturb it and a promise can be broken in it. */
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/folders.ts';

/** For each promise, one edit that breaks it, and the traffic and faults that show it soonest. */
export const SABOTAGE = {
  1: {
    what: 'messages are acknowledged before they are stored',
    file: 'src/chat/intake.ts',
    from: 'async receive(events: Inbound[]): Promise<void> {',
    to: 'async receive(events) { setTimeout(() => this.store(events), 1500); }\n async store(events) {',
    traffic: { plain: 1 },
  },
  2: {
    what: 'an interrupted turn is not reported',
    file: 'src/turns/recovery.ts',
    from: "result.problem && request.show !== 'none'",
    to: 'false',
    traffic: { streamed: 1 },
  },
  3: {
    what: 'a started turn runs again after a crash',
    file: 'src/turns/recovery.ts',
    from: "state === 'running' || ",
    to: '',
    traffic: { streamed: 1 },
  },
  4: {
    what: 'a resend is not marked',
    file: 'src/turns/outbox/delivery.ts',
    from: 'mayRepeat ?',
    to: 'false ?',
    traffic: { long: 1 },
    kills: 0,
    callFaults: 0.4,
  },
  5: {
    what: 'commands wait for the running turn',
    file: 'src/chat/commands.ts',
    from: 'bot.errands.set(errand, caller);',
    to: "$& if (invocation.name === 'status') await Promise.all(bot.turns.open(conversation).map(({ done }) => done));",
    traffic: { hold: 1 },
    kills: 0,
  },
  6: {
    what: 'engines that a killed hub left are not ended',
    file: 'src/engines/process/reap.ts',
    from: 'if (!keys.length) return;',
    to: 'return;',
    traffic: { hold: 1 },
  },
  7: {
    what: 'events are written after their change',
    file: 'src/state/events.ts',
    from: 'record({ type,',
    to: 'record(event) { setTimeout(() => this.write(event), 1500); }\n write({ type,',
    traffic: { plain: 1 },
  },
};

export function sabotagedSource({ file, from, to }) {
  const source = readFileSync(join(ROOT, file), 'utf8');
  if (source.split(from).length !== 2) throw new Error(`${file} must hold this exactly once: ${from}`);
  return source.replace(from, to);
}

/** Returns the copy's launcher. */
export function copyProgram(folder: string, sabotage?) {
  const parts = ['bin', 'package.json', ...(sabotage ? ['src', 'scripts', 'tsconfig.json'] : ['dist'])];
  for (const part of parts) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  if (sabotage) {
    writeFileSync(join(folder, sabotage.file), sabotagedSource(sabotage));
    execFileSync(process.execPath, [join(folder, 'scripts/build.mjs')]);
  }
  return join(folder, 'bin/farhand.js');
}
