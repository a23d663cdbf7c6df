import { botOfToken, hashSecret } from '../access/tokens.ts';
import type { TokenHolder } from '../mcp/sdk/http.ts';
import { engineBackend, tokenBackend } from '../tools/backend.ts';
import type { Bot } from '../tools/bot.ts';
import type { EnginePool } from '../turns/sessions/pool.ts';

/** Who a bearer token stands for. It is looked up on every request, so a revoked one fails at once. */
export class TokenHolders {
  private readonly known = new Map<string, TokenHolder & { bot: Bot }>();

  constructor(
    private readonly bots: ReadonlyMap<string, Bot>,
    private readonly pool: EnginePool,
  ) {}

  find(token: string): TokenHolder | undefined {
    const bot = this.bots.get(botOfToken(token) ?? '');
    const hash = hashSecret(token);
    const session = this.pool.sessionOf(hash);
    const grant = session ? undefined : bot?.tokens.find(token);
    if (!bot || !(session || grant)) return undefined;
    const known = this.known.get(hash);
    if (known?.bot === bot) return known;

    let holder: TokenHolder;
    if (grant) holder = { backend: tokenBackend(bot, grant), engine: false, signal: revocation(bot, grant.name) };
    else if (session) holder = { backend: engineBackend(bot, session), engine: true, signal: session.signal };
    else return undefined;
    this.known.set(hash, Object.assign(holder, { bot }));
    holder.signal.addEventListener('abort', () => this.known.delete(hash));
    return holder;
  }
}

function revocation(bot: Bot, name: string): AbortSignal {
  const revoked = new AbortController();
  const stop = bot.events.subscribe(({ type, data }) => {
    if (type !== 'token.revoked' || data.name !== name) return;
    stop();
    revoked.abort();
  });
  return revoked.signal;
}
