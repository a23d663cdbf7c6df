import { need } from './refusal.ts';

const EVENTS = [
  'im.message.receive_v1',
  'im.message.recalled_v1',
  'im.message.reaction.created_v1',
  'drive.notice.comment_add_v1',
  'vc.bot.meeting_activity_v1',
  'vc.bot.meeting_ended_v1',
];

/** The app itself: its tokens and settings, people's names and logins, and a calendar. */
export function appRoutes(world) {
  const { nextId } = world;
  Object.assign(world, { events: new Set(EVENTS), callbacks: ['card.action.trigger'], logins: [], loginSeconds: 7200 });
  const refreshTokens = new Map();
  const isOurs = (id, secret) => id === world.appId && secret === world.appSecret;

  function tokensFor(person) {
    const [access_token, refresh_token] = [nextId('u-access'), nextId('ur-refresh')];
    world.personTokens.set(access_token, person);
    refreshTokens.set(refresh_token, person);
    return { code: 0, access_token, refresh_token, expires_in: world.loginSeconds, refresh_token_expires_in: 604_800 };
  }

  return {
    'POST /open-apis/auth/v3/tenant_access_token/internal': [
      undefined,
      ({ body }) => {
        if (!isOurs(body.app_id, body.app_secret)) return { code: 10014, msg: 'app secret invalid' };
        const token = nextId('t-tenant');
        world.tokens.add(token);
        return { code: 0, tenant_access_token: token, expire: 7200 };
      },
    ],
    'POST /callback/ws/endpoint': [
      undefined,
      ({ body, headers }) => {
        if (!isOurs(body.AppID, body.AppSecret)) return { code: 514, msg: 'auth failed', data: {} };
        const URL = `ws://${headers.host}${world.socketPath}?x=1&device_id=9&service_id=42`;
        return { code: 0, data: { URL, ClientConfig: world.link.config } };
      },
    ],
    'GET bot/v3/info': [undefined, () => ({ bot: { open_id: world.bot, app_name: 'Farhand', activate_status: 2 } })],
    'GET application/v6/scopes': [
      undefined,
      () => ({
        scopes: [...world.scopes].map((scope_name) => ({ scope_name, grant_status: 1, scope_type: 'tenant' })),
      }),
    ],
    'GET application/v6/applications/:id': [
      'application:application:self_manage',
      () => ({
        app: { online_version_id: 'oav_1', callback_info: { subscribed_callbacks: world.callbacks } },
      }),
    ],
    'GET application/v6/applications/:id/app_versions/:key': [
      'application:application:self_manage',
      () => ({
        app_version: { event_infos: [...world.events].map((event_type) => ({ event_type })) },
      }),
    ],
    'POST contact/v3/users/basic_batch': [
      'contact:user.basic_profile:readonly',
      ({ body }) => ({
        users: body.user_ids.map((user_id) => ({ user_id, name: world.names[user_id] })),
      }),
    ],

    // A test finishes a login by setting its `person`, or its `error`.
    'POST /oauth/v1/device_authorization': [
      undefined,
      ({ body, headers }) => {
        const [id, secret] = Buffer.from(headers.authorization.replace('Basic ', ''), 'base64').toString().split(':');
        if (!isOurs(id, secret)) return { error: 'invalid_client' };
        const login = {
          device_code: nextId('device'),
          scope: body.scope,
          url: `${world.url}/verify/${nextId('code')}`,
        };
        world.logins.push(login);
        return {
          device_code: login.device_code,
          verification_uri_complete: login.url,
          expires_in: 240,
          interval: 0.05,
        };
      },
    ],
    'POST /open-apis/authen/v2/oauth/token': [
      undefined,
      ({ body }) => {
        if (!isOurs(body.client_id, body.client_secret)) return { code: 20002, error: 'invalid_client' };
        if (body.grant_type === 'refresh_token') {
          const person = refreshTokens.get(body.refresh_token);
          refreshTokens.delete(body.refresh_token);
          return person ? tokensFor(person) : { code: 20064, error: 'invalid_grant' };
        }
        const login = world.logins.find((it) => it.device_code === body.device_code);
        return login.person ? tokensFor(login.person) : { code: 20094, error: login.error ?? 'authorization_pending' };
      },
    ],
    'GET authen/v1/user_info': [
      undefined,
      ({ person }) => ({ open_id: need(person, 20005, 'invalid token'), name: world.names[person] }),
    ],
    'GET calendar/v4/calendars': [
      undefined,
      ({ person }) => ({ calendar_list: [{ summary: `${world.names[person] ?? 'The bot'}'s calendar` }] }),
    ],
    'POST calendar/v4/calendars/:id/events': [
      undefined,
      ({ body }) => ({ event: { ...body, event_id: nextId('event') } }),
    ],
  };
}

/** Meetings by number. Each gains `joined`, and keeps what the bot `said` and whom it `invited`. */
export function meetingRoutes(world) {
  const meeting = { id: '7628568141510692381', meeting_no: '123456789', topic: 'Release review' };
  world.meeting = { ...meeting, inBeta: true, joined: false, ended: false, said: [], invited: [], history: [] };
  const inMeeting = (handler) => (call) => {
    need(
      world.meeting.joined && (call.body.meeting_id ?? call.query.meeting_id) === meeting.id,
      120002,
      'not in meeting',
    );
    return handler(call);
  };
  const JOIN = 'vc:meeting.bot.join:write';
  return {
    'POST vc/v1/bots/join': [
      JOIN,
      ({ body }) => {
        need(world.meeting.inBeta, 20017, 'ErrNotInGray');
        need(body.join_type === 1 && body.join_identify.meeting_no === meeting.meeting_no, 121104, 'meeting not found');
        world.meeting.joined = true;
        return { meeting };
      },
    ],
    'POST vc/v1/bots/leave': [JOIN, inMeeting(() => void Object.assign(world.meeting, { joined: false }))],
    'POST vc/v1/bots/end': [
      'vc:meeting.bot.manage:write',
      inMeeting(() => void Object.assign(world.meeting, { joined: false, ended: true })),
    ],
    'POST vc/v1/bots/invite': [
      JOIN,
      inMeeting(({ body }) => {
        const people = body.invite_type === 1 ? ['all'] : body.invitees.map((it) => it.id);
        world.meeting.invited.push(...people);
        return { invited_count: people.length, failed_count: 0 };
      }),
    ],
    'POST vc/v1/bots/message': [
      'vc:meeting.message:write',
      inMeeting(({ body }) => void world.meeting.said.push(body.content)),
    ],
    'GET vc/v1/bots/events': [
      'vc:meeting.meetingevent:read',
      inMeeting(({ query }) => ({
        events: world.meeting.history.slice(Number(query.page_token ?? 0)).map((payload) => ({ payload })),
        page_token: `${world.meeting.history.length}`,
        has_more: false,
      })),
    ],
  };
}
