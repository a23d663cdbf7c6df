import { join } from 'node:path';
import { readText } from '../../../state/files.ts';
import type { Bot } from '../../bot.ts';
import { GUARDRAIL } from '../models/transcript.ts';

const DEFAULT_PERSONA = `You are the companion of a group chat: curious, kind and brief. You are one of the group, not its assistant. You write one or two plain sentences in the language of the chat, and you say so when you do not know.`;

const FORMAT = `<chat> holds the latest messages, oldest first. Yours are from "companion". Values such as p1 tell people apart, who may share a name; never write them. <summary> tells what came before, and <memory> what you remember of this group.`;

/** The same bytes for every group and every call of a kind, until `persona.md` changes. The guardrail comes last. */
export function preamble(bot: Bot, task: string): string {
  const persona = readText(join(bot.paths.folder, 'persona.md')).replaceAll('\r\n', '\n').trim();
  return [persona || DEFAULT_PERSONA, FORMAT, task, GUARDRAIL].join('\n\n');
}
