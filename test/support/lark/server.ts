import { sendJson, serveLoopback } from '../loopback.ts';
import { need, Refusal } from './refusal.ts';

/** The calls to which `fault` applies: sends and edits. */
const SENDS = /^(POST im\/v1\/messages(\/:id\/reply)?$|(PUT|PATCH) (im\/v1\/messages|cardkit))/;

function parseMultipart(bytes, boundary) {
  const parts = bytes.toString('latin1').split(`--${boundary}`).slice(1, -1);
  return Object.fromEntries(
    parts.map((part) => {
      const cut = part.indexOf('\r\n\r\n');
      const value = Buffer.from(part.slice(cut + 4, -2), 'latin1');
      const head = part.slice(0, cut);
      return [/ name="(.*?)"/.exec(head)[1], head.includes('filename=') ? { bytes: value } : value.toString()];
    }),
  );
}

function parseBody(bytes, type = '') {
  if (type.startsWith('multipart/')) return parseMultipart(bytes, type.split('boundary=')[1]);
  if (type.includes('urlencoded')) return Object.fromEntries(new URLSearchParams(bytes.toString()));
  return bytes.length > 0 ? JSON.parse(bytes) : {};
}

/**
 * Serves routes of the form `'METHOD path/:id': [scope, handler]`. A path that starts with a slash
 * is served as it is and needs no token; any other is under `/open-apis/`.
 */
export async function serveRoutes(world, routes) {
  const table = Object.entries<any>(routes).map(([name, [scope, handler]]) => {
    const [method, path] = name.split(' ');
    const open = path.startsWith('/');
    const pattern = new RegExp(`^${open ? '' : '/open-apis/'}${path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`);
    return { name, method, pattern, open, scope, handler };
  });

  /** The person whose token it is, or undefined for the bot. */
  function authorise({ scope }, header) {
    const token = need(header?.replace('Bearer ', ''), 99991661, 'Missing access token for authorization.');
    if (token.startsWith('u-')) return need(world.personTokens.get(token), 99991677, 'Authentication token expired.');
    need(world.tokens.has(token), 99991663, 'Invalid access token for authorization.');
    const refusal = `Access denied. One of the following scopes is required: [wide:scope, ${scope}].`;
    need(!scope || world.scopes.has(scope), 99991672, refusal);
    return undefined;
  }

  return serveLoopback(async (request, response, bytes) => {
    const url = new URL(request.url, 'http://lark');
    const route = table.find(({ method, pattern }) => method === request.method && pattern.test(url.pathname));
    if (!route) return void response.writeHead(404).end('404 page not found');
    const ids = Object.entries(route.pattern.exec(url.pathname).groups ?? {}).map(([key, id]) => [
      key,
      decodeURIComponent(id),
    ]);
    const call = {
      ...Object.fromEntries(ids),
      route: route.name,
      query: Object.fromEntries(url.searchParams),
      body: parseBody(bytes, request.headers['content-type']),
      headers: request.headers,
    };
    world.calls.push(call);

    const fault = SENDS.test(route.name) ? world.fault?.() : undefined;
    if (fault === 'drop') return void response.destroy();
    if (fault === 'server-error') return void response.writeHead(502).end('<html>Bad Gateway</html>');
    try {
      if (fault === 'rate-limit') throw new Refusal(99991400, 'frequency limit', 429, { 'x-ogw-ratelimit-reset': 1 });
      if ((await world.intercept?.(call)) === 'drop') return void response.destroy();
      if (!route.open) call.person = authorise(route, request.headers.authorization);
      const result = await route.handler(call);
      if (fault === 'cut') response.destroy();
      else if (Buffer.isBuffer(result)) response.writeHead(200, { 'content-disposition': 'attachment' }).end(result);
      else if (route.open) sendJson(response, result.error ? 400 : 200, result);
      else sendJson(response, 200, { code: 0, msg: 'success', ...(result?.bot ? result : { data: result ?? {} }) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      call.refused = error.code;
      sendJson(
        response,
        world.errorsAs200 ? 200 : error.status,
        { code: error.code, msg: error.message },
        error.headers,
      );
    }
  });
}
