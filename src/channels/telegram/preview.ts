import { excerpt } from '../../core/markdown-text.ts';
import type { LiveState } from '../../core/outbound.ts';
import { format } from './format.ts';
import { TEXT_LIMIT, unstyled } from './parts.ts';
import { join, plain, type RichText, tail } from './rich-text.ts';

const STEP_MARKS = { pending: '☐', running: '▸', done: '☑' };
const ACTIVITY_MARKS = { running: '⏳', done: '✓', failed: '✗' };
const MOST_LINES = 10;

/** A running turn as one message: what the agent is doing, set off as a quote, above the answer so far. */
export function previewOf({ markdown, thinking, activity, plan }: LiveState): RichText {
  const firstStep = Math.max(
    0,
    Math.min(
      plan.findLastIndex((step) => step.status === 'done'),
      plan.length - MOST_LINES,
    ),
  );
  const lines = [
    ...plan
      .slice(firstStep, firstStep + MOST_LINES)
      .map((step) => `${STEP_MARKS[step.status]} ${excerpt(step.title, 80)}`),
    ...activity
      .slice(-MOST_LINES)
      .map(({ title, status, nested }) => `${nested ? '   ↳ ' : ''}${ACTIVITY_MARKS[status]} ${excerpt(title, 80)}`),
  ];
  if (thinking?.trim()) lines.push(`💭 ${excerpt(thinking.slice(-200), 201)}`);

  const doing = unstyled(plain(lines.join('\n').toWellFormed()));
  if (doing.text) doing.entities.unshift({ type: 'blockquote', offset: 0, length: doing.text.length });
  return join([doing, tail(format(markdown), TEXT_LIMIT - doing.text.length)], '\n\n');
}
