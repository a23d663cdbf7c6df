import type { Context, Handler, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { COOKIE_SECONDS, type Logins } from '../access/logins.ts';
import type { NodeEnv } from './guards.ts';

const NEW_LINK = 'For a new link, run: farhand open';

/** Browsers share cookies between ports, so each hub names its own. */
const cookieName = (context: Context<NodeEnv>) => `farhand_${context.env.incoming.socket.localPort}`;

const signedIn = (logins: Logins, context: Context<NodeEnv>) =>
  logins.knows(getCookie(context, cookieName(context)) ?? '');

export const loginRoute =
  (logins: Logins): Handler<NodeEnv> =>
  (context) => {
    const cookie = logins.redeem(context.req.query('token') ?? '');
    if (!cookie && !signedIn(logins, context))
      return context.text(`This link was used or has expired. ${NEW_LINK}`, 401);
    if (cookie)
      setCookie(context, cookieName(context), cookie, { httpOnly: true, sameSite: 'Strict', maxAge: COOKIE_SECONDS });
    const next = context.req.query('next') ?? '';
    return context.redirect(/^\/\w[\w/-]*$/.test(next) ? next : '/');
  };

export const requireLogin =
  (logins: Logins): MiddlewareHandler<NodeEnv> =>
  async (context, next) =>
    signedIn(logins, context) ? next() : context.text(`You are not signed in. ${NEW_LINK}`, 401);
