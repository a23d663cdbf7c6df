import * as z from 'zod';
import { defineSection } from '../../state/config.ts';

const PURPOSES = ['digest', 'gate', 'reply', 'summary', 'embedding', 'caption'] as const;
export type Purpose = (typeof PURPOSES)[number];

export const keyName = (purpose?: Purpose): string => `COMPANION_${purpose ? `${purpose.toUpperCase()}_` : ''}API_KEY`;
export const KEY_NAMES = [keyName(), ...PURPOSES.map(keyName)];

/** Most bots have neither section, so the schemas are built only for one that does. */
const endpoint = () =>
  z
    .strictObject({
      api: z.enum(['anthropic', 'openai']),
      baseUrl: z.url({ protocol: /^https?$/ }),
      model: z.string().min(1),
      structuredOutput: z.enum(['schema', 'json_object', 'prompt_only']),
      /** US dollars for a million tokens. Without it the cost is unknown. */
      price: z.strictObject({
        input: z.number().min(0),
        output: z.number().min(0),
        cached: z.number().min(0).optional(),
      }),
    })
    .partial();

export const memorySection = defineSection(
  'memory',
  z
    .lazy(() =>
      z.strictObject({
        /** Whether coding engines may read facts that came from strangers. */
        shareStrangers: z.boolean().default(false),
        models: z.partialRecord(z.enum(['default', ...PURPOSES]), endpoint()).default({}),
      }),
    )
    .default({ shareStrangers: false, models: {} }),
  (before, after) => after.shareStrangers && !before.shareStrangers,
);

const amount = () => z.int().min(1).max(1000);
/** Up to a fortnight, which a timer can still hold. */
const minutes = () => z.number().min(0).max(20_160);

const tuning = () =>
  z.strictObject({
    suffix: z.string().max(4000),
    wakeMessages: amount(),
    wakeMinutes: minutes(),
    wakeFloorMinutes: minutes(),
    wakesPerHour: amount(),
    quoteAfterMessages: amount(),
    dropAfterMessages: amount(),
    recallCap: z.int().min(0).max(20),
    deepRecall: z.boolean(),
    digestMessages: amount(),
    digestMinutes: minutes(),
    digestAttempts: z.int().min(1).max(8),
    warmUp: z.boolean(),
    warmUpQuota: z.int().min(1).max(3),
    activeHours: z
      .string()
      .regex(/^([01]\d|2[0-3]):[0-5]\d-(([01]\d|2[0-3]):[0-5]\d|24:00)$/, 'must look like "08:00-23:00"'),
    silenceMinutes: minutes(),
    engagementMinutes: minutes(),
    topicCooldownDays: z.number().min(0).max(365),
  });
export type Tuning = z.output<ReturnType<typeof tuning>>;

function companionSettings() {
  const overrides = tuning().partial();
  const groupKey = z.string().regex(/^[a-z]+:[^/\s]+$/, 'must name a group, such as "telegram:-1001234"');
  return overrides.extend({ groups: z.record(groupKey, overrides).optional() });
}

export const companionSection = defineSection('companion', z.lazy(companionSettings).default({}));
