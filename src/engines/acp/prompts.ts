import { readFile } from 'node:fs/promises';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { Prompt } from '../../core/engine.ts';

const OPENING = '<farhand-instructions>';

/** These follow the person's words, so that the session's title still comes from those. */
export const instructionsBlock = (instructions: string): ContentBlock => ({
  type: 'text',
  text: `\n\n${OPENING}\n${instructions}\n</farhand-instructions>`,
});

export const withoutInstructions = (preview: string): string => preview.split(OPENING.slice(0, 9))[0] ?? '';

export const describeTools = (tools: unknown[]): string =>
  `Call each of these tools by the name mcp__farhand__ plus its name:\n${JSON.stringify(tools)}`;

/** Text that is not an allowed command must not look like one: agents would run it, or drop it as unknown. */
export async function blocksOf(prompt: Prompt, isCommand: boolean, takesImages: boolean): Promise<ContentBlock[]> {
  const text = !isCommand && /^\s*[/$!]/.test(prompt.text) ? `Message: ${prompt.text}` : prompt.text;
  const images = prompt.images.map(
    async ({ path, mime }): Promise<ContentBlock> =>
      takesImages
        ? { type: 'image', mimeType: mime, data: await readFile(path, 'base64') }
        : { type: 'text', text: `\nAttached image: ${path}` },
  );
  return [...(text ? [{ type: 'text' as const, text }] : []), ...(await Promise.all(images))];
}
