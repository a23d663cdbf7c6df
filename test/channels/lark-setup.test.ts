import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, globalAgent } from 'node:https';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { lark as definition } from '../../src/channels/lark/index.ts';
import { chatOn } from '../support/chat.ts';
import { makeHub } from '../support/hub.ts';
import { startLark } from '../support/lark.ts';
import { sendJson } from '../support/loopback.ts';
import { describeWith } from '../support/programs.ts';

let lark;
beforeEach(async () => {
  lark = await startLark();
});
afterEach(() => lark.close());

const config = (env = lark.env) => ({ settings: definition.settings.parse(lark.settings), env });
const setUp = (flags, said = []) =>
  definition.setup.run({ flags, ask: async (flag) => flags[flag], say: (line) => said.push(line) }, config({}));

describe('checking a Lark app', () => {
  it('passes a complete one', async () => {
    lark.settings.meetings = { enabled: true };
    expect((await definition.check(config())).map((check) => check.status)).toEqual(['ok', 'ok', 'ok']);
  });

  it('names each missing scope and event, with the JSON to import', async () => {
    for (const scope of ['im:resource', 'docx:document:create', 'im:chat:read']) lark.scopes.delete(scope);
    lark.scopes.add('im:chat');
    lark.callbacks = [];
    const [, scopes, events] = await definition.check(config());
    expect(scopes).toMatchObject({
      status: 'warn',
      detail: expect.stringContaining('docx:document:create (documents)'),
    });
    expect(JSON.parse(/\{.*/.exec(scopes.fix)[0])).toEqual({
      scopes: { tenant: ['im:resource', 'docx:document:create'], user: [] },
    });
    expect(events).toMatchObject({ status: 'fail', detail: 'missing card.action.trigger (cards)' });
  });

  it('fails a wrong secret without showing it', async () => {
    const checks = await definition.check(config({ ...lark.env, LARK_APP_SECRET: 'not-the-right-secret' }));
    expect(checks).toMatchObject([{ status: 'fail' }]);
    expect(JSON.stringify(checks)).not.toContain('not-the-right-secret');
  });

  it('refuses settings that cannot be right', () => {
    for (const settings of [{ domain: 'feishu.cn' }, { owners: ['@someone'] }, { groups: ['ou_1'] }, { webhook: {} }]) {
      expect(definition.settings.safeParse(settings).success).toBe(false);
    }
  });
});

describe('setting up with an id and a secret', () => {
  it('leaves a bot that runs', async () => {
    const hub = await makeHub();
    onTestFinished(hub.close);
    const flags = ['--app-id', lark.appId, '--app-secret', lark.appSecret, '--domain', lark.url, '--owner', lark.owner];
    const { code, stdout, stderr } = await hub.cli(['setup', 'lark', ...flags]);
    expect(code, stderr).toBe(0);
    expect(stdout + stderr).not.toContain(lark.appSecret);
    await hub.start();
    await chatOn(lark).ask('/status', 'lark connected');
    await chatOn(lark, { from: lark.stranger }).ask('hello', 'farhand access pair');
  });

  it('proves them first', async () => {
    const flags = { appId: lark.appId, appSecret: lark.appSecret, owner: 'ou_1' };
    expect(await setUp(flags)).toEqual({ secrets: lark.env, settings: { domain: lark.url, owners: ['ou_1'] } });
    await expect(setUp({ ...flags, appSecret: 'wrong' })).rejects.toThrow('app secret invalid');
    await expect(setUp({ ...flags, owner: 'me' })).rejects.toThrow('--owner must be an open_id');
  });
});

describeWith(['openssl'], 'setting up by QR code', () => {
  /** The SDK registers over HTTPS only. */
  async function serveRegistration(outcome) {
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test';
    const pem = execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
      stdio: 'pipe',
    });
    const polls = [{ error: 'authorization_pending' }, outcome];
    const server = createServer({ key: pem, cert: pem }, async (incoming, response) => {
      const begun = { device_code: 'code', verification_uri_complete: 'https://example.org/scan', interval: 0.01 };
      const reply = (await text(incoming)).includes('action=begin') ? begun : polls.shift();
      sendJson(response, reply.error ? 400 : 200, reply);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    globalAgent.options.ca = pem;
    onTestFinished(() => void server.close().closeAllConnections());
    return `https://127.0.0.1:${server.address().port}`;
  }

  it('asks for the scopes, and makes the person who scans the owner', async () => {
    const domain = await serveRegistration({
      client_id: 'cli_1',
      client_secret: 's',
      user_info: { open_id: 'ou_scanner' },
    });
    const said = [];
    expect(await setUp({ domain }, said)).toEqual({
      secrets: { LARK_APP_ID: 'cli_1', LARK_APP_SECRET: 's' },
      settings: { domain, owners: ['ou_scanner'] },
    });
    expect(said[0]).toContain('█');
    const addons = new URL(said[0].split('\n').at(-1)).searchParams.get('addons');
    expect(JSON.parse(gunzipSync(Buffer.from(addons, 'base64url')))).toMatchObject({
      scopes: { tenant: expect.arrayContaining(['cardkit:card:write']) },
      callbacks: { items: ['card.action.trigger'] },
    });
  });

  it('says so when the person declines', async () => {
    const domain = await serveRegistration({ error: 'access_denied', error_description: 'declined' });
    await expect(setUp({ domain })).rejects.toThrow('No app was registered (access_denied: declined)');
  });
});
