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

export const reviewTarget = (target?: string) =>
  target ? { type: 'custom', instructions: `Review ${target}` } : { type: 'uncommittedChanges' };
