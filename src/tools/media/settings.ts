import * as z from 'zod';
import { defineSection, gained } from '../../state/config.ts';

/** The scope of the store whose keys are the folders of transcriptions under way, each with its process's id. */
export const SCRATCH = 'voice-scratch';
/** The scope of the store whose keys are recordings that are still in the cloud. */
export const UPLOADS = 'voice-uploads';

export const filesSection = defineSection(
  'files',
  z
    .strictObject({
      keepDays: z.number().positive().default(14),
      maxMegabytes: z.number().positive().default(2048),
      maxUnpackedMegabytes: z.number().positive().default(1024),
    })
    .prefault({}),
);

const url = z.url({ protocol: /^https?$/, error: 'must be a URL that starts with http:// or https://' });
const word = z.string().trim().min(1);

const voice = z.strictObject({
  server: z
    .lazy(() => z.strictObject({ url: url.default('http://127.0.0.1:8412/transcribe'), restart: word.optional() }))
    .optional(),
  command: z.array(word, 'must be a list such as ["whisper-cli", "-f", "{file}"]').min(1).optional(),
  openai: z
    .lazy(() => z.strictObject({ baseUrl: url.default('https://api.openai.com/v1'), model: word.default('whisper-1') }))
    .optional(),
  tingwu: z
    .lazy(() =>
      z.strictObject({
        appKey: word,
        bucket: z.string().regex(/^[a-z0-9-]{3,63}$/, 'must be the name of an OSS bucket'),
        region: z
          .string()
          .regex(/^(?!oss-)[a-z0-9-]+$/, 'must be a region such as "cn-beijing"')
          .default('cn-beijing'),
        afterMinutes: z.number().min(0).default(15),
        apiRoot: url.default('https://tingwu.cn-beijing.aliyuncs.com'),
        bucketUrl: url.optional(),
      }),
    )
    .optional(),
  language: word
    .toLowerCase()
    .regex(/^[a-z]{2,3}$/, 'must be a language code such as "en" or "zh"')
    .optional(),
  chunkSeconds: z.int().min(2).max(600).default(120),
  concurrency: z.int().min(1).max(8).default(3),
});
export type Voice = z.output<typeof voice>;

/** The programs that are run and the places that audio goes to. */
const reachOf = ({ server, command, openai, tingwu }: Voice) =>
  [server, command, openai?.baseUrl, tingwu].flatMap((part) => (part ? JSON.stringify(part) : []));

export const voiceSection = defineSection('voice', voice.prefault({}), (before, after) =>
  gained(reachOf(before), reachOf(after)),
);

export const canTranscribe = (settings: Voice): boolean => reachOf(settings).length > 0;
