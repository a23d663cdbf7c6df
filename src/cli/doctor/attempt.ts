import { messageOf } from '../../core/errors.ts';
import type { Check } from '../../core/ports.ts';
import { MINUTE, within } from '../../core/timing.ts';

type Checks = Check[] | undefined;

/** A check that throws or hangs is one failed line, and hides no other. */
export async function attempt(name: string, check: () => Checks | Promise<Checks>, fix?: string): Promise<Check[]> {
  try {
    const checks = await within(MINUTE, (async () => (await check()) ?? [])());
    return checks ?? [{ name, status: 'fail', detail: 'no answer within a minute', fix }];
  } catch (error) {
    return [{ name, status: 'fail', detail: messageOf(error), fix }];
  }
}

export const passed = (checks: Check[]): boolean => checks.every(({ status }) => status !== 'fail');
