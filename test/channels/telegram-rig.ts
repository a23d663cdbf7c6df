import { onTestFinished } from 'vitest';
import { telegram as definition } from '../../src/channels/telegram/index.ts';
import { startTelegram } from '../support/telegram.ts';
import { startRig } from './rig.ts';

/** The channel and its stand-in, for one test. `prepare` runs before the channel starts. */
export async function startBoth(prepare?) {
  const telegram = await startTelegram();
  await prepare?.(telegram);
  const rig = await startRig(definition, telegram);
  onTestFinished(rig.close);
  return { telegram, rig };
}
