import type { Prompt } from '../../core/engine.ts';

export const inputOf = ({ text, images }: Prompt) => [
  ...images.map(({ path }) => ({ type: 'localImage', path })),
  { type: 'text', text },
];

/** Text for the model in farhand's own voice, outside any turn. */
export const developerNote = (text: string) => ({
  type: 'message',
  role: 'developer',
  content: [{ type: 'input_text', text }],
});

/** Codex's own reviewer runs commands without asking, whatever the thread's policy, so a review is an ordinary turn. */
export const reviewPrompt = (target = 'the uncommitted changes, untracked files included'): Prompt => ({
  text:
    `Review ${target}. Change nothing. Report the real defects, worst first, each with its file and line, ` +
    'what goes wrong and when. If you find none, say so.',
  images: [],
  typedByOwner: false,
});
