import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { describeIssues } from '../../core/issues.ts';
import { readEnv } from '../../state/files.ts';

const idMap = z.record(z.string(), z.string());

/** A place as farhand names it. */
export interface Chat {
  channel: string;
  chat: string;
  thread?: string;
  private: boolean;
}

const access = z.object({
  policy: z.enum(['pairing', 'allowlist']).default('pairing'),
  pairedUsers: z.array(z.object({ telegramUserId: z.int(), telegramChatId: z.int() })).default([]),
  allowlist: z.array(z.int()).default([]),
});

/** One of TaroCub's instance folders, which is only ever read, and the account of moving it. */
export class Instance {
  readonly carried: string[] = [];
  readonly left: string[] = [];
  readonly env: Record<string, string>;
  readonly access: z.output<typeof access>;
  /** TaroCub keeps Lark's ids as numbers in its Telegram fields, with these to turn them back. */
  private readonly larkChats: Record<string, string>;
  private readonly larkUsers: Record<string, string>;

  constructor(readonly folder: string) {
    this.env = { ...readEnv(join(folder, '.env')), ...readEnv(join(folder, 'lark.env')) };
    this.access = this.read('access.json', access) ?? access.parse({});
    this.larkChats = this.read('lark-chat-id-map.json', idMap) ?? {};
    this.larkUsers = this.read('lark-user-id-map.json', idMap) ?? {};
  }

  /** Undefined if there is no such file, or if it is not as expected, which is reported. */
  read<Schema extends z.ZodType>(name: string, schema: Schema): z.output<Schema> | undefined {
    const file = join(this.folder, name);
    if (!existsSync(file)) return undefined;
    try {
      const { data, error } = schema.safeParse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
      if (error) this.left.push(`${name}: ${describeIssues(error)[0]}`);
      return data;
    } catch {
      this.left.push(`${name}: it cannot be read as JSON`);
      return undefined;
    }
  }

  /** Reports a step's failure and goes on. True if it worked. */
  async tries(what: string, step: () => unknown): Promise<boolean> {
    try {
      await step();
      return true;
    } catch (error) {
      const why = error instanceof z.ZodError ? describeIssues(error)[0] : messageOf(error);
      this.left.push(`${what}: ${why?.replace(/^.*config\.json: /gm, '')}`);
      return false;
    }
  }

  person(id: number): { channel: string; id: string } | undefined {
    const lark = this.larkUsers[id];
    if (lark) return { channel: 'lark', id: lark };
    return this.env.TELEGRAM_BOT_TOKEN && id > 0 ? { channel: 'telegram', id: String(id) } : undefined;
  }

  /** Undefined where the folder does not say which chat is meant, and for Lark's threads. */
  chat(id: number, thread?: number): Chat | undefined {
    const lark = this.larkChats[id];
    if (!lark) {
      const telegram = { channel: 'telegram', chat: String(id), thread: thread?.toString(), private: id > 0 };
      return this.env.TELEGRAM_BOT_TOKEN ? telegram : undefined;
    }
    const chat = /^lark:([^:]+)$/.exec(lark)?.[1];
    const paired = this.access.pairedUsers.find(({ telegramChatId }) => telegramChatId === id);
    const person = paired && this.larkUsers[paired.telegramUserId];
    return chat ? { channel: 'lark', chat: person ?? chat, private: !!person } : undefined;
  }
}
