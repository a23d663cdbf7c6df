import * as z from 'zod';
import { FarhandError } from '../../core/errors.ts';
import { HUB_MACHINE, MACHINE_STATES } from '../../core/machine.ts';
import type { Machines } from '../../turns/sessions/machines.ts';
import type { Bot } from '../bot.ts';
import { defineTool } from '../capability.ts';
import { forgetDetour, lastWordsSaid, requireRest } from '../sessions/moving.ts';
import { conversationInput, targetOf } from '../target.ts';
import { texts } from './texts.ts';

export const hasWorkers = (bot: Bot): boolean => !!bot.hub.config.nats;

const forAdmins = { right: 'admin', forPeople: true, available: hasWorkers } as const;
const nameInput = z.string().trim().toLowerCase().min(1).max(40);

async function machinesOf(bot: Bot): Promise<Machines> {
  const { machines } = bot.sessions.placement;
  if (!bot.hub.running || !machines)
    throw new FarhandError('unavailable', 'Only a running hub knows its workers. Start it: farhand serve');
  await machines.ready();
  return machines;
}

function workerNamed(bot: Bot, machines: Machines, name: string) {
  const worker = machines.list().find((each) => each.name === name);
  if (!worker) throw new FarhandError('not_found', machines.problem ?? texts[bot.locale].unknown(name));
  return worker;
}

const listSchema = z.object({
  problem: z.string().optional().describe('Why the broker cannot be used'),
  workers: z.array(
    z.object({
      name: z.string(),
      state: z.enum(MACHINE_STATES),
      version: z.string(),
      engines: z.array(z.string()),
      capacity: z.number(),
      running: z.number(),
      queued: z.number(),
      sessions: z.number(),
      home: z.string(),
      roots: z.array(z.string()),
    }),
  ),
});
export type WorkerList = z.output<typeof listSchema>;

export const workerList = defineTool({
  name: 'worker_list',
  description: 'List the machines that run engines for this hub, with their engines and load.',
  input: z.object({}),
  output: listSchema,
  effect: 'read',
  ...forAdmins,
  async handler(_input, { bot }) {
    const machines = await machinesOf(bot);
    return { problem: machines.problem, workers: machines.list().sort((a, b) => a.name.localeCompare(b.name)) };
  },
});

export const workerDrain = defineTool({
  name: 'worker_drain',
  description: 'Give a worker no new conversations. Those that it has stay until machine_set moves them.',
  input: z.object({ name: nameInput, undo: z.boolean().default(false) }),
  output: z.object({ name: z.string(), draining: z.boolean(), running: z.number() }),
  effect: 'add',
  ...forAdmins,
  async handler({ name, undo }, { bot }) {
    const machines = await machinesOf(bot);
    const { running } = workerNamed(bot, machines, name);
    (await machines.ready()).drain(name, !undo);
    return { name, draining: !undo, running };
  },
});

export const machineSet = defineTool({
  name: 'machine_set',
  description: 'Move a conversation to a worker, or to "hub". Its next session is told the thread; files do not move.',
  input: z.object({ conversation: conversationInput, machine: nameInput }),
  output: z.object({ machine: z.string(), folder: z.string(), changed: z.boolean() }),
  effect: 'add',
  ...forAdmins,
  async handler({ conversation: key, machine }, context) {
    const { bot, caller, locale } = context;
    const { conversations, sessions } = bot;
    const t = texts[locale];
    const machines = await machinesOf(bot);
    const conversation = targetOf(context, key);
    const result = (changed: boolean) => ({
      ...{ machine, changed },
      folder: sessions.folderOf(conversations.fresh(conversation)).cwd,
    });
    if (conversation.preferences.machine === machine) return result(false);
    const engine = sessions.engineOf(conversation);
    if (machine !== HUB_MACHINE) {
      const { state, engines } = workerNamed(bot, machines, machine);
      if (state !== 'online') throw new FarhandError('unavailable', t.notTaking(machine, t.states[state]));
      if (!engines.includes(engine.name)) throw new FarhandError('unsupported', t.lacks(machine, engine.title));
    } else if (!sessions.isInstalledHere(engine)) throw new FarhandError('unsupported', t.lacks(machine, engine.title));
    await lastWordsSaid(bot, conversation);
    requireRest(bot, conversation);
    const moves = (conversation.preferences.machine ?? HUB_MACHINE) !== machine;
    bot.db.transaction(() => {
      conversations.prefer(conversation.id, { machine, ...(moves && { workspace: null }) });
      bot.events.record({ type: 'conversation.changed', conversation: conversation.id, by: caller, data: { machine } });
      if (!moves) return;
      // Sessions and folders belong to their machine.
      sessions.bindings.forget(conversation);
      forgetDetour(bot, conversation);
    });
    if (moves) void sessions.close(conversation);
    return result(true);
  },
});
