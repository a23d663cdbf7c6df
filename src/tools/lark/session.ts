import { setTimeout as sleep } from 'node:timers/promises';
import { type CallOptions, type LarkApi, type Method, path } from '../../channels/lark/api.ts';
import type { DocumentRef } from '../../channels/lark/comments.ts';
import { LarkError } from '../../channels/lark/errors.ts';
import { lark } from '../../channels/lark/index.ts';
import { originOf } from '../../channels/lark/settings.ts';
import { FarhandError, messageOf } from '../../core/errors.ts';
import type { ToolContext } from '../capability.ts';
import { apiOf } from './client.ts';
import { personToken } from './login.ts';
import { texts } from './texts.ts';

/** What one result may put before a model. */
export const RESULT_CHARACTERS = 40_000;
const MOST_WAITS = 6;
const PERSON_TOKEN_REFUSED = new Set([99991668, 99991677]);

/** A document's type, by the part of its address before the token. */
const TYPES: Record<string, string> = {
  docx: 'docx',
  docs: 'doc',
  sheets: 'sheet',
  base: 'bitable',
  slides: 'slides',
  file: 'file',
  wiki: 'wiki',
};

/** As many of the first items as fit in one result. */
export function fitting<Item>(items: Item[]): { shown: Item[]; leftOut?: number } {
  let size = 0;
  const over = items.findIndex((item) => {
    size += JSON.stringify(item).length;
    return size > RESULT_CHARACTERS;
  });
  const count = over === -1 ? items.length : Math.max(over, 1);
  return { shown: items.slice(0, count), leftOut: items.length - count || undefined };
}

/** One tool call's access to Lark, as the bot or as the caller. */
export class Session {
  private constructor(
    private readonly context: ToolContext,
    readonly api: LarkApi,
    readonly identity: Pick<CallOptions, 'token' | 'signal'>,
  ) {}

  static async open(context: ToolContext, { asMe }: { asMe?: boolean }): Promise<Session> {
    const token = asMe ? await personToken(context) : undefined;
    return new Session(context, apiOf(context.bot), { token, signal: context.signal });
  }

  /** Waits out a rate limit. Nothing else is repeated, since it may have taken effect. */
  async call<Data = unknown>(method: Method, apiPath: string, options: CallOptions = {}): Promise<Data> {
    for (let waits = 0; ; waits++) {
      try {
        return await this.api.call<Data>(method, apiPath, { ...options, ...this.identity });
      } catch (error) {
        this.context.signal.throwIfAborted();
        if (!(error instanceof LarkError)) throw error;
        if (PERSON_TOKEN_REFUSED.has(error.larkCode) && this.identity.token) {
          throw new FarhandError('not_configured', `${error.message} ${texts[this.context.locale].loginNeeded}`);
        }
        if (!error.waitMs || waits === MOST_WAITS) throw error;
        this.context.progress('Waiting for Lark’s rate limit');
        await sleep(error.waitMs, undefined, { signal: this.context.signal });
      }
    }
  }

  /** What an address or a bare token names. A wiki page stands for the document in it. */
  async resolve(given: string, assumed: string): Promise<DocumentRef> {
    const [, kind = '', token] = URL.canParse(given) ? new URL(given).pathname.split('/') : ['', '', given];
    const type = kind ? Object.hasOwn(TYPES, kind) && TYPES[kind] : assumed;
    if (!type || !token || !/^\w+$/.test(token)) {
      throw new FarhandError('invalid_input', 'Give the address of a Lark document, or its token.');
    }
    if (type !== 'wiki') return { type, token };
    type Found = { node: { obj_type: string; obj_token: string } };
    const { node } = await this.call<Found>('GET', 'wiki/v2/spaces/get_node', { query: { token } });
    return { type: node.obj_type, token: node.obj_token };
  }

  async tokenOf(given: string, type: 'docx' | 'sheet'): Promise<string> {
    const found = await this.resolve(given, type);
    if (found.type !== type) throw new FarhandError('invalid_input', `That is a ${found.type}, not a ${type}.`);
    return found.token;
  }

  linkTo(kind: 'docx' | 'sheets', token: string): string {
    return `${originOf(this.api.config.settings.domain, 'www')}/${kind}/${token}`;
  }

  /**
   * Only its maker can open what the bot makes, so it goes to the requester or, for a call from
   * outside Lark, to the owners. Resolves with notes on what did not work.
   */
  async share({ type, token }: DocumentRef): Promise<string[]> {
    if (this.identity.token) return [];
    const { bot, caller } = this.context;
    const owners = bot.access.members().filter((member) => member.role === 'owner' && member.channel === lark.name);
    const people = caller.person?.channel === lark.name ? [caller.person] : owners;
    const notes = people.length > 0 ? [] : ['It is shared with nobody, as the bot has no owner on Lark.'];
    for (const { id } of people) {
      await this.call('POST', path`drive/v1/permissions/${token}/members`, {
        query: { type, need_notification: false },
        body: { member_type: 'openid', member_id: id, perm: 'full_access' },
      }).catch((error) => notes.push(`It could not be shared with ${id}. ${messageOf(error)}`));
    }
    return notes;
  }
}
