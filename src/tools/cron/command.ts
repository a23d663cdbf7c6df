import { codeSpan, escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { type CommandContext, type Reply, splitVerb } from '../capability.ts';
import { DELIVERY_MODES, type Run, SESSION_MODES } from './jobs.ts';
import { texts } from './texts.ts';
import {
  cronAdd,
  cronHistory,
  cronList,
  cronRemove,
  cronRun,
  cronToggle,
  cronUpdate,
  type JobView,
  type Which,
} from './tools.ts';

type Verb = (words: string, context: CommandContext) => Promise<Reply>;

/** What is still part of a time, so that it is not taken for the start of the text. */
const FURTHER_SPAN = String.raw`,?\s+(?:and\s+)?\d+(?:[smhdw]|\s*(?:hours?|hrs?|minutes?|mins?|seconds?|secs?))\b`;
const AFTER_CLOCK = String.raw`\s*(?:[ap]\.m\.|(?:[ap]m|tomorrow|tonight|UTC|GMT)(?=\s|$))`;
const SIXTH_FIELD = String.raw`\s+(?:[*?]|\d[-,]\d[\d,-]*|[a-z]{3}-(?:mon|tue|wed|thu|fri|sat|sun))(?=\s)`;

/** Each form's first group is the time. What is malformed still goes to the tool, which says what is wrong with it. */
const TIMES = {
  in: new RegExp(
    String.raw`^in\s+(\d+(?:\.\d+)?\s+\p{L}+(?=,?\s|$)(?:${FURTHER_SPAN})*|\S+(?:\s+\d+[smhdw]\b)*)`,
    'iu',
  ),
  at: new RegExp(String.raw`^at\s+((?:[\d-]{8,10}\s+\d\d?[:：]|this\s+)?\S+(?:${AFTER_CLOCK})*)`, 'i'),
  cron: new RegExp(String.raw`^(@\w+|["“'\x60][^"”'\x60]*["”'\x60]|(?:\S+\s+){4}\S+(?:${SIXTH_FIELD})?)`, 'i'),
};

/** Splits "in 10m tz=UTC stretch" into a tool's time fields and the text after them. */
function splitTime(words: string) {
  for (const [key, form] of Object.entries(TIMES)) {
    const [whole, time = ''] = form.exec(words) ?? [];
    if (!whole) continue;
    const [, timezone, rest = ''] = /^\s*(?:tz=(\S+))?\s*(.*)$/is.exec(words.slice(whole.length)) ?? [];
    return { when: { [key]: time.replace(/["“”'`]/g, ''), timezone }, rest };
  }
  return undefined;
}

const whichOf = (words: string): Which => (/^#?j?\d+$/i.test(words) ? { id: words } : { query: words });

const usage = ({ locale }: CommandContext) => texts[locale].usage.join('\n');

const titleOf = (id: string, prompt: string, length = 80) => `**${id}** ${escapeMarkdown(excerpt(prompt, length))}`;

function describe(job: JobView, { locale }: CommandContext, length?: number): string {
  const t = texts[locale];
  const reused = job.deliveryMode === 'agent' && job.sessionMode === 'reuse';
  const facts = [t.kind[job.deliveryMode], job.cron && codeSpan(job.cron), reused && t.sameSession].filter(Boolean);
  return [titleOf(job.id, job.prompt, length), facts.join(' · '), escapeMarkdown(job.when)].join('\n');
}

function card(job: JobView, context: CommandContext, lead = ''): Reply {
  const { buttons } = texts[context.locale];
  const verbs = { active: ['run', 'pause', 'remove'], paused: ['run', 'resume', 'remove'], done: ['run'] } as const;
  return {
    markdown: `${lead} ${describe(job, context, 2000)}`.trim(),
    buttons: [
      verbs[job.state].map((verb) => ({
        label: buttons[verb],
        command: `/cron ${verb} ${job.id}`,
        keep: verb === 'run',
      })),
    ],
  };
}

const list: Verb = async (words, context) => {
  const t = texts[context.locale];
  const offset = /^\d{1,9}$/.test(words) ? Number(words) : undefined;
  const query = offset === undefined ? words : '';
  const { jobs, nextOffset } = await context.call(cronList, { offset, query });
  if (!jobs.length) return query ? escapeMarkdown(t.noJob(excerpt(query))) : t.none;
  const more = nextOffset && !query ? [[{ label: t.buttons.more, command: `/cron list ${nextOffset}` }]] : undefined;
  return { markdown: jobs.map((job) => describe(job, context)).join('\n\n'), buttons: more };
};

const add: Verb = async (words, context) => {
  const { when, rest } = splitTime(words) ?? {};
  if (!rest) return usage(context);
  return card(await context.call(cronAdd, { ...when, prompt: rest }), context, texts[context.locale].scheduled);
};

/** A verb that takes an id and then the words from which `fieldsOf` makes the change. */
const updating =
  (fieldsOf: (words: string) => object | undefined): Verb =>
  async (words, context) => {
    const [id, rest] = splitVerb(words);
    const fields = rest && fieldsOf(rest);
    if (!fields) return usage(context);
    return card(await context.call(cronUpdate, { id, ...fields }), context, texts[context.locale].updated);
  };

function modeOf(word: string) {
  const deliveryMode = DELIVERY_MODES.find((mode) => mode === word.toLowerCase());
  const sessionMode = SESSION_MODES.find((mode) => mode === word.toLowerCase());
  return (deliveryMode ?? sessionMode) && { deliveryMode, sessionMode };
}

const toggling =
  (enabled?: boolean): Verb =>
  async (words, context) =>
    card(await context.call(cronToggle, { ...whichOf(words), enabled }), context);

const remove: Verb = async (words, context) => {
  const { removed, prompt } = await context.call(cronRemove, whichOf(words));
  return `${texts[context.locale].removed} ${titleOf(removed, prompt)}`;
};

const VERBS = new Map<string, Verb>(
  Object.entries({
    '': list,
    list,
    ls: list,
    add,
    in: (words, context) => add(`in ${words}`, context),
    at: (words, context) => add(`at ${words}`, context),
    rm: remove,
    remove,
    delete: remove,
    toggle: toggling(),
    pause: toggling(false),
    resume: toggling(true),
    edit: updating((prompt) => ({ prompt })),
    mode: updating(modeOf),
    when: updating((words) => {
      const time = splitTime(words);
      return time?.rest ? undefined : time?.when;
    }),
    async show(id, context) {
      const [job] = id ? (await context.call(cronList, { id })).jobs : [];
      return job ? card(job, context) : usage(context);
    },
    async run(words, context) {
      const { started, prompt } = await context.call(cronRun, whichOf(words));
      return `${texts[context.locale].started} ${titleOf(started, prompt)}`;
    },
    async history(words, context) {
      const t = texts[context.locale];
      const { runs } = await context.call(cronHistory, whichOf(words));
      const lines = runs.map(({ id, when, outcome, missed, detail = '' }) => {
        const facts = [
          when,
          t.outcome[outcome as Run['outcome']],
          missed && t.missedCount(missed, false),
          excerpt(detail),
        ];
        return `- **${id}** ${escapeMarkdown(facts.filter(Boolean).join(' · '))}`;
      });
      return lines.join('\n') || t.noRuns;
    },
  } satisfies Record<string, Verb>),
);

export async function runCron(words: string, context: CommandContext): Promise<Reply> {
  const [verb, rest] = splitVerb(words);
  return VERBS.get(verb)?.(rest, context) ?? usage(context);
}
