import type { Bot } from '../bot.ts';
import { type Crew, configOf } from './config.ts';

const lines = (...parts: string[]) => parts.join('\n\n');

const BUILT_IN: Record<string, Crew> = {
  'research-report': {
    stages: [
      {
        name: 'plan',
        role: 'coordinator',
        list: true,
        prompt: lines(
          'Split the request into at most {{max}} research questions that can be answered independently. Do not answer them.',
          'Request:\n{{task}}',
        ),
      },
      {
        name: 'research',
        role: 'researcher',
        each: 'plan',
        prompt: lines(
          'Research this one question. Give findings with their sources, and say what you could not confirm.',
          'Question:\n{{item}}',
          'It is part of this request:\n{{task}}',
        ),
      },
      {
        name: 'analyse',
        role: 'analyst',
        prompt: lines(
          'Analyse the findings: what they show, where they conflict, and what is missing. Keep the sources.',
          'Request:\n{{task}}',
          'Findings:\n{{research}}',
        ),
      },
      {
        name: 'write',
        role: 'writer',
        prompt: lines(
          'Write the report, in the language of the request. Use only the material below. Reply with the report alone.',
          'Request:\n{{task}}',
          'Findings:\n{{research}}',
          'Analysis:\n{{analyse}}',
        ),
      },
      {
        name: 'review',
        role: 'reviewer',
        prompt: lines(
          'Review the report: does it answer the request, and do the findings support it?',
          'Request:\n{{task}}',
          'Findings:\n{{research}}',
          'Report:\n{{write}}',
        ),
        revise: {
          stage: 'write',
          prompt: lines(
            'Revise the report as the review asks. Reply with the whole new report alone.',
            'Request:\n{{task}}',
            'Report:\n{{write}}',
            'Review:\n{{review}}',
          ),
        },
      },
    ],
  },
  'implement-review': {
    stages: [
      {
        name: 'implement',
        role: 'implementer',
        prompt: lines(
          'Carry out the task and test it. The reviewer may not see your files, so report the diff and the test results.',
          'Task:\n{{task}}',
        ),
      },
      {
        name: 'review',
        role: 'reviewer',
        prompt: lines(
          'Review this work for mistakes, gaps and missing tests. Change nothing yourself.',
          'Task:\n{{task}}',
          'Work:\n{{implement}}',
        ),
        revise: {
          stage: 'implement',
          prompt: lines(
            'Mend what the review found, test again, and report the whole diff and the test results.',
            'Task:\n{{task}}',
            'Your last report:\n{{implement}}',
            'Review:\n{{review}}',
          ),
        },
      },
    ],
  },
};

/** A bot's own crew replaces a built-in one of the same name. */
export const crewsOf = (bot: Bot): Map<string, Crew> =>
  new Map(Object.entries({ ...BUILT_IN, ...configOf(bot).crews }));
