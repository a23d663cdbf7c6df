import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../test/support/changes.ts';
import { timed } from './measuring.ts';

/** Lets an engine finish its bookkeeping, as it does between a person's messages. */
export const PAUSE_MS = 150;

let serial = 0;

/** A prompt that the model answers at once with a word of its own. */
export function quickPrompt(model): { text: string; answer: string } {
  const answer = `Answer${++serial}end`;
  return { text: model.script(answer).text, answer };
}

/** From a message entering the platform to its answer standing there as a real message. */
export async function timeTurn(model, platform, from = platform.owner): Promise<number> {
  const { text, answer } = quickPrompt(model);
  const place = { chat: from, private: true };
  await sleep(PAUSE_MS);
  return timed(() => {
    platform.say(text, { from, place });
    return until(() => platform.shown(place).some((shown) => shown.text.includes(answer) && !shown.buttons.length));
  });
}
