import type { Bot } from '../bot.ts';
import { idOf, type Task } from './model.ts';
import { needsOf } from './store.ts';
import { detailOf } from './views.ts';

const MAX_QUOTED = 4000;

const section = (title: string, lines: (string | undefined)[] = []) => {
  const shown = lines.filter(Boolean).map((line) => `- ${line}`);
  return shown.length ? `${title}:\n${shown.join('\n')}` : undefined;
};

/** The card in plain text. Whoever changed the task or one that it needs has words in it. */
export function briefOf(bot: Bot, task: Task): string {
  const { id, title, description, acceptance, checklist, comments, runs } = detailOf(bot, task);
  const finished = needsOf(bot, task).map(
    ({ id, title, details }) => `${idOf(id)} ${title}: ${details.result?.slice(0, MAX_QUOTED) ?? 'done'}`,
  );
  const items = checklist.map(({ text, done }, i) => `${i + 1}. [${done ? 'x' : ' '}] ${text}`);
  const said = comments.reverse().map(({ author = 'comment', text }) => `${author}: ${text.slice(0, MAX_QUOTED)}`);
  const tries = runs.filter((run) => run.note && ['failed', 'fail', 'timeout', 'interrupted'].includes(run.outcome));
  const problems = tries.map(({ note }) => note);
  return [
    `Task ${id}: ${title}`,
    description,
    section('Acceptance criteria', acceptance),
    section('Checklist', items),
    section('Finished tasks that it builds on', finished),
    section('Comments', said),
    section('Earlier tries, which may have left work behind', problems),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function runPrompt(brief: string, where: { files: string[]; peer: boolean; folder?: string }): string {
  const { files, peer, folder } = where;
  const closing = peer
    ? `${folder ? `Work in ${folder}. ` : ''}Do this task. Your answer is stored as its result.`
    : 'Do this task. Your final answer is stored as its result and finishes it. If you cannot finish, call board_move with "block" and the reason.';
  return [brief, section('Attached files', files), closing].filter(Boolean).join('\n\n');
}

export const reviewPrompt = (bot: Bot, task: Task, folder?: string): string =>
  `${briefOf(bot, task)}

The work was handed in with this report:
${task.details.result ?? '(none)'}

${folder ? `The work is in ${folder}. ` : ''}Review it against the task. Begin your answer with the word APPROVE or REJECT, then give your reasons.`;

export const planPrompt = (goal: string, most: number): string =>
  `Break this goal into at most ${most} tasks, each of which one agent can finish in one session:

${goal}

Do none of the work, and do not use the board's tools. Answer with only JSON like this, where "needs" names the tasks that must finish first:
{"tasks":[{"id":"a","title":"…","description":"…","acceptance":["…"],"priority":"normal","needs":[]}]}`;
