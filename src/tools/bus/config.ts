import * as z from 'zod';
import { defineSection, gained } from '../../state/config.ts';
import type { Bot } from '../bot.ts';

export const MAX_PEERS = 50;
export const PLACEHOLDER = /\{\{\s*([\w-]+)\s*\}\}/g;

export const peerName = z.string().trim().toLowerCase().min(1).max(200);
export const peerNames = z.array(peerName).max(MAX_PEERS);

const stage = () =>
  z.strictObject({
    name: z.string().regex(/^(?!(task|item|max)$)[\w-]{1,40}$/, 'must be one word other than task, item and max'),
    role: peerName,
    prompt: z.string().min(1),
    /** Its answer is a JSON array of strings. */
    list: z.boolean().optional(),
    /** It runs once for each item of this list stage, side by side. */
    each: z.string().optional(),
    /** It judges an earlier stage, whose role gets `prompt` until the verdict is a pass or the rounds are used up. */
    revise: z.strictObject({ stage: z.string(), prompt: z.string().min(1) }).optional(),
  });
export type Stage = z.output<ReturnType<typeof stage>>;

function problemOf({ name, prompt, list, each, revise }: Stage, earlier: Stage[]): string | undefined {
  const before = (wanted: string) => earlier.find((other) => other.name === wanted);
  const unknownIn = (template: string, ...own: string[]) =>
    [...template.matchAll(PLACEHOLDER)].find(([, key = '']) => !['task', 'max', ...own].includes(key) && !before(key));
  const unknown = unknownIn(prompt, each ? 'item' : '') ?? unknownIn(revise?.prompt ?? '', name);
  const revised = revise && before(revise.stage);
  if (before(name)) return `repeats the name "${name}"`;
  if (unknown) return `uses ${unknown[0]}, which is no earlier stage`;
  if ([list, each, revise].filter(Boolean).length > 1) return 'may have only one of "list", "each" and "revise"';
  if (each && !before(each)?.list) return 'needs "each" to name an earlier stage with "list": true';
  if (revise && (!revised || revised.list || revised.each || revised.revise))
    return 'needs "revise.stage" to name an earlier plain stage';
  return undefined;
}

const crew = () =>
  z.strictObject({ stages: z.array(stage()).min(1).max(20) }).superRefine(({ stages }, check) => {
    for (const [index, each] of stages.entries()) {
      const message = problemOf(each, stages.slice(0, index));
      if (message) check.addIssue({ code: 'custom', path: ['stages', index], message });
    }
  });
export type Crew = z.output<ReturnType<typeof crew>>;

const schema = z.strictObject({
  peers: z
    .union(
      [z.literal('*'), z.literal(false).transform((): string[] => []), peerNames],
      'must be "*" or a list of bot names',
    )
    .default([]),
  maxDepth: z.int().min(1).max(10).default(3),
  parallel: peerNames.optional(),
  chain: peerNames.optional(),
  verifier: peerName.optional(),
  /** How long a request waits for a topic that is at other work. */
  busySeconds: z.number().positive().max(86_400).default(600),
  shareAnswers: z.boolean().default(false),
  crew: z
    .strictObject({
      /** Ordinary messages start the crew. */
      enabled: z.boolean().default(false),
      workflow: peerName.default('research-report'),
      coordinator: peerName.optional(),
      roles: z.record(peerName, peerName).default({}),
      maxResearchQuestions: z.int().min(1).max(10).default(4),
      maxRevisionRounds: z.int().min(0).max(10).default(2),
    })
    .prefault({}),
  crews: z.record(peerName, z.lazy(crew)).default({}),
});
export type BusConfig = z.output<typeof schema>;

export const busSection = defineSection(
  'bus',
  schema.prefault({}),
  (before, after) =>
    (before.peers !== '*' && (after.peers === '*' || gained(before.peers, after.peers))) ||
    after.maxDepth > before.maxDepth ||
    (after.shareAnswers && !before.shareAnswers),
);

export const configOf = (bot: Bot): BusConfig => bot.settings.section(busSection);

export const lists = ({ peers }: BusConfig, name: string): boolean =>
  peers === '*' || peers.includes(name.toLowerCase());

/** One side's word. A pair of bots needs both. */
export const allows = (bot: Bot, other: Bot): boolean => bot !== other && lists(configOf(bot), other.name);

/** An engine lists its tools once, and a group may get its first named topic at any time after that. */
export const hasBus = (bot: Bot): boolean => configOf(bot).peers.length > 0 || bot.access.groups().length > 0;
