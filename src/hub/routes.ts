import type { RequestListener } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono/tiny';
import { hashSecret } from '../access/tokens.ts';
import { FarhandError } from '../core/errors.ts';
import { bearerOf, loopbackOnly, type NodeEnv, pageHeaders, readJsonBody } from '../http/guards.ts';
import { loginRoute, requireLogin } from '../http/login.ts';
import type { Hub } from '../hub.ts';
import type { LocalIdentity, RelayOperation } from '../mcp/relay.ts';
import { rpcError, serveMcp } from '../mcp/sdk/http.ts';
import { localBackend } from '../tools/backend.ts';
import { answerRelay } from './relay-route.ts';
import { TokenHolders } from './token-holders.ts';

/** Everything that the loopback server answers. */
export function hubRoutes(hub: Hub): RequestListener {
  const app = new Hono<NodeEnv>();
  const holders = new TokenHolders(hub.bots, hub.pool);
  app.use(loopbackOnly);

  app.all('/mcp', async (context) => {
    const holder = holders.find(bearerOf(context));
    if (!holder)
      return rpcError(401, -32001, 'Send "Authorization: Bearer TOKEN". To get one: farhand token create NAME');
    const body = context.req.method === 'POST' ? await readJsonBody(context.env.incoming) : undefined;
    return serveMcp(holder, context.req.raw, body);
  });

  app.post('/relay', async (context) => {
    if (hashSecret(bearerOf(context)) !== hashSecret(hub.key)) return context.text('Wrong key.', 401);
    const request = (await readJsonBody(context.env.incoming)) as RelayOperation & { as: LocalIdentity };
    await answerRelay(
      async () => localBackend(await hub.botNamed(request.as.bot), request.as),
      request,
      context.env.outgoing,
    );
    return RESPONSE_ALREADY_SENT;
  });

  app.get('/healthz', (context) => context.text('ok'));
  app.get('/metrics', async (context) =>
    (await import('../console/metrics.ts')).serveMetrics(hub, holders.find(bearerOf(context))?.backend),
  );

  app.use(pageHeaders);
  app.get('/login', loginRoute(hub.logins));
  app.use(requireLogin(hub.logins));
  app.get('/', (context) => context.redirect('/console/'));
  app.all('/console/*', async (context) =>
    (await import('../console/site.ts')).site.fetch(context.req.raw, { ...context.env, hub }),
  );
  app.all('/bots/:bot/:channel/*', (context) => {
    const { bot, channel } = context.req.param();
    const path = `/${context.req.path.split('/').slice(4).join('/')}`;
    return hub.bots.get(bot)?.channels.get(channel)?.fetch?.(context.req.raw, path) ?? context.notFound();
  });

  app.onError((error, context) => {
    if (!(error instanceof FarhandError)) {
      hub.log.error('A request failed', { path: context.req.path, error: error.stack });
      return context.text('The request failed. The hub’s log says why.', 500);
    }
    return error.code === 'over_limit' ? rpcError(413, -32600, error.message) : rpcError(400, -32700, error.message);
  });
  return getRequestListener(app.fetch);
}
