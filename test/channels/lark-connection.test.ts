import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { lark as definition } from '../../src/channels/lark/index.ts';
import { until } from '../support/changes.ts';
import { Refusal } from '../support/lark/refusal.ts';
import { startLark } from '../support/lark.ts';
import { serveLoopback } from '../support/loopback.ts';
import { startProxy } from '../support/telegram/proxies.ts';
import { PNG, startRig } from './rig.ts';

let lark;
let rig;
beforeEach(async () => {
  lark = await startLark();
});
afterEach(() => {
  vi.useRealTimers();
  return rig.close();
});
const state = () => rig.channel.status().state;

describe('the long connection', () => {
  it('notices a link that has gone quiet, and gets what was sent meanwhile', async () => {
    lark.link.config.PingInterval = 0.4;
    rig = await startRig(definition, lark);
    lark.link.silent = true;
    const pings = lark.link.pings;
    lark.intercept = () => 'drop';
    await until(() => state() !== 'connected');
    expect(lark.link.pings - pings).toBeLessThanOrEqual(2);
    const id = lark.say('still there?');
    Object.assign(lark.link, { silent: false, config: { ...lark.link.config, PingInterval: 120 } });
    lark.intercept = undefined;
    expect((await rig.received(id)).text).toBe('still there?');
  });

  it('never gives up, and never waits more than half a minute', async () => {
    rig = await startRig(definition, lark);
    let failures = 0;
    lark.intercept = () => (++failures % 2 ? 'drop' : Promise.reject(new Refusal(1, 'system busy', 200)));
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const logged = (count) => vi.waitUntil(() => rig.log.lines.length > count, { interval: 1, timeout: 30_000 });
    lark.link.cut();
    for (let round = 0; round < 11; round++) {
      // Each failure differs from the last, so each is logged just before its wait begins.
      await logged(round);
      if (round === 10) lark.intercept = undefined;
      vi.advanceTimersByTime(30_000);
    }
    vi.useRealTimers();
    expect(failures).toBe(10);
    expect((await rig.received(lark.say('back'))).text).toBe('back');
    expect(state()).toBe('connected');
  });

  it('tries again after a refused handshake', async () => {
    rig = await startRig(definition, lark);
    lark.socketPath = '/moved';
    lark.link.cut();
    await until(() => lark.callsTo('ws/endpoint').length === 3);
    lark.socketPath = '/ws';
    await rig.received(lark.say('back'));
    expect(lark.link.open()).toBe(1);
  });

  it.each(['http', 'socks5'])('goes through a %s proxy, as do files in both directions', async (scheme) => {
    const proxy = await startProxy(scheme, lark.server.address().port);
    onTestFinished(proxy.close);
    let connections = 0;
    lark.server.on('connection', () => connections++);
    lark.settings.proxy = proxy.url;
    rig = await startRig(definition, lark);
    const { attachments } = await rig.received(lark.say('', { file: { kind: 'image', name: 'dot.png', bytes: PNG } }));
    expect(await buffer(await rig.channel.download(attachments[0], new AbortController().signal))).toEqual(PNG);
    await rig.deliver({ markdown: '', file: rig.file('image', 'dot.png', PNG) });
    expect(lark.shown()[0].file.bytes).toEqual(PNG);
    expect(proxy.hosts).toHaveLength(connections);
  });

  it.each([
    ['LARK_APP_SECRET', 'not-the-right-secret', 'Check LARK_APP_ID, LARK_APP_SECRET and lark.domain'],
    ['LARK_APP_ID', 'my-app', 'cli_ followed by'],
  ])('says what is wrong with %s', async (name, value, advice) => {
    lark.env[name] = value;
    rig = await startRig(definition, lark);
    expect(rig.channel.status()).toEqual({ state: 'failed', detail: expect.stringContaining(advice) });
    expect(JSON.stringify(rig.log.lines)).not.toContain(lark.env.LARK_APP_SECRET);
  });
});

describe('the webhook', () => {
  const [TOKEN, KEY] = ['verification-token', 'encrypt-key'];
  const sha256 = (text) => createHash('sha256').update(text).digest();

  async function startWebhook(env) {
    const free = await serveLoopback(() => {});
    free.close();
    Object.assign(lark.settings, { webhook: { port: Number(new URL(free.url).port) } });
    Object.assign(lark.env, env);
    lark.connected = async () => {};
    rig = await startRig(definition, lark);
    return (body, headers = {}) => fetch(`${free.url}/lark`, { method: 'POST', body, headers });
  }

  function event(text, token = TOKEN) {
    const [{ envelope }] = lark.deliveries(lark.say(text));
    return { ...envelope, header: { ...envelope.header, token } };
  }

  function seal(delivery, { signingKey = KEY, at = Date.now() } = {}) {
    const iv = randomBytes(16);
    const cipher = createCipheriv('aes-256-cbc', sha256(KEY), iv);
    const sealed = Buffer.concat([iv, cipher.update(JSON.stringify(delivery)), cipher.final()]);
    const body = `{ "encrypt": "${sealed.toString('base64')}" }`;
    const timestamp = `${Math.floor(at / 1000)}`;
    const signature = sha256(`${timestamp}nonce${signingKey}${body}`).toString('hex');
    return [
      body,
      { 'x-lark-request-timestamp': timestamp, 'x-lark-request-nonce': 'nonce', 'x-lark-signature': signature },
    ];
  }

  it('takes only signed, encrypted, recent deliveries with the right token', async () => {
    const deliver = await startWebhook({ LARK_VERIFICATION_TOKEN: TOKEN, LARK_ENCRYPT_KEY: KEY });
    const [challenge] = seal({ type: 'url_verification', challenge: 'abc', token: TOKEN });
    expect(await (await deliver(challenge)).json()).toEqual({ challenge: 'abc' });
    const refused = [
      seal(event('badly signed'), { signingKey: 'other' }),
      seal(event('old'), { at: Date.now() - 3 * 86_400_000 }),
      seal(event('wrong token', 'other')),
      [seal(event('unsigned'))[0]],
      [JSON.stringify(event('in the clear'))],
      ['not JSON'],
    ];
    for (const request of refused) expect((await deliver(...request)).status).toBe(401);
    expect((await deliver(...seal(event('genuine')))).status).toBe(200);
    expect(rig.events.map((it) => it.text)).toEqual(['genuine']);
    expect(lark.link.open()).toBe(0);
  });

  it('checks the token without a key, and fails a delivery that it could not store', async () => {
    const deliver = await startWebhook({ LARK_VERIFICATION_TOKEN: TOKEN });
    expect((await deliver(JSON.stringify(event('forged', 'other')))).status).toBe(401);
    expect((await deliver(JSON.stringify(event('genuine')))).status).toBe(200);
    rig.beforeReceive = () => Promise.reject(new Error('disk full'));
    expect((await deliver(JSON.stringify(event('again later')))).status).toBe(500);
    expect(rig.events.map((it) => it.text)).toEqual(['genuine']);
  });

  it('does not listen without a token', async () => {
    await startWebhook({});
    expect(rig.channel.status()).toEqual({
      state: 'failed',
      detail: expect.stringContaining('LARK_VERIFICATION_TOKEN'),
    });
  });
});
