import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Prompt } from '../../core/engine.ts';
import type { Machine } from '../../core/machine.ts';
import type { BotCore } from '../bot-core.ts';
import type { Turn } from '../turn.ts';

const INBOX = '.farhand/inbox';

/** Holds files on their way to or from another machine. Nothing in it is needed after a restart. */
export const transitFolder = (bot: BotCore): string => join(realpathSync.native(bot.paths.folder), 'transit');

/**
 * A stand-in for the folder of a conversation that works on another machine. Attachments are fetched,
 * transcribed and unpacked in it as usual, and then moved over.
 */
export class Transit {
  readonly folder: string;

  constructor(
    bot: BotCore,
    turn: Turn,
    private readonly machine: Promise<Machine>,
    private readonly cwd: string,
  ) {
    // The same for each of the conversation's turns, since a later one may be told of an earlier one's files.
    this.folder = join(transitFolder(bot), `${turn.conversation.id}.in`);
    mkdirSync(join(this.folder, INBOX), { recursive: true, mode: 0o700 });
  }

  async deliver(): Promise<void> {
    const entries = readdirSync(join(this.folder, INBOX)).map((name) => `${INBOX}/${name}`);
    if (!entries.length) return;
    try {
      await (await this.machine).deliver(this.folder, entries, this.cwd);
    } finally {
      await rm(this.folder, { recursive: true, force: true });
    }
  }

  /** The prompt with its paths as they are over there. */
  translate(prompt: Prompt): Prompt {
    const moved = (text: string) => text.split(this.folder).join(this.cwd);
    const images = prompt.images.map((image) => ({ ...image, path: moved(image.path) }));
    return { ...prompt, text: moved(prompt.text), images };
  }
}
