import { rmSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { until } from '../support/changes.ts';
import { serveLoopback } from '../support/loopback.ts';
import { startProxy } from '../support/telegram/proxies.ts';
import { CHOICES, failureOf, PNG } from './rig.ts';
import { startBoth } from './telegram-rig.ts';

const chatCalls = (telegram) => telegram.calls.filter((call) => call.params.chat_id).map((call) => call.method);

describe('when Telegram refuses', () => {
  it('sends plain text in place of refused styles, with its links and still no ping', async () => {
    const { rig, telegram } = await startBoth();
    telegram.intercept = ({ params }, refuse) => params.entities?.length && refuse("can't parse entities: bad");
    await rig.deliver({ markdown: '**From Ops <ops@example.org>**: a < b && [c](https://example.org) @user1002' });
    expect(telegram.shown()).toMatchObject([
      { text: 'From Ops ops@example.org: a < b && c (https://example.org) @\u2060user1002', pinged: [] },
    ]);
  });

  it('says what to type in place of refused buttons', async () => {
    const { rig, telegram } = await startBoth();
    telegram.intercept = ({ params }, refuse) => params.reply_markup && refuse('BUTTON_DATA_INVALID');
    await rig.deliver({ markdown: 'Run?', buttons: CHOICES });
    expect(telegram.shown()).toMatchObject([
      { text: expect.stringMatching(/Run\?.*Allow once: \/allow\nDeny: \/deny/s) },
    ]);
  });

  it('sends an image that is too tall, too big or no image as a document', async () => {
    const { rig, telegram } = await startBoth();
    const tall = Buffer.from(PNG);
    tall.writeUInt32BE(12_000, 20);
    const images = [tall, Buffer.concat([PNG, Buffer.alloc(11 * 2 ** 20)]), Buffer.from('text')];
    for (const bytes of images) await rig.deliver({ markdown: 'Shot', file: rig.file('image', 'a.png', bytes) });
    expect(telegram.shown().map(({ file, text }, at) => [file.kind, text, file.bytes.equals(images[at])])).toEqual(
      Array(3).fill(['file', 'Shot', true]),
    );
  });

  it('writes to the group itself when a topic is gone', async () => {
    const { rig, telegram } = await startBoth();
    await rig.deliver({ markdown: 'Done' }, { place: { ...telegram.group, thread: '99' } });
    expect(telegram.shown(telegram.group)).toHaveLength(1);
  });

  it('follows a group to its new id, and says so', async () => {
    const { rig, telegram } = await startBoth();
    telegram.world.moved.set(-5, Number(telegram.group.chat));
    await rig.deliver({ markdown: 'Done' }, { place: { chat: '-5', private: false } });
    expect(telegram.shown(telegram.group)).toHaveLength(1);
    expect(rig.events).toEqual([{ kind: 'moved', from: '-5', to: telegram.group.chat }]);
  });

  it('gives up on a person who blocked the bot', async () => {
    const { rig, telegram } = await startBoth();
    telegram.intercept = ({ method }, refuse) => method === 'sendMessage' && refuse('bot was blocked by the user', 403);
    expect(await failureOf(rig.deliver({ markdown: '**Hi**' }))).toMatchObject({ kind: 'refused' });
    expect(chatCalls(telegram)).toHaveLength(1);
  });

  it('says nothing more to a chat during its wait, and goes on with the others', async () => {
    const { rig, telegram } = await startBoth();
    telegram.retryAfter = 25;
    telegram.fault = () => 'rate-limit';
    expect((await failureOf(rig.deliver({ markdown: 'a' }))).details.waitMs).toBe(25_000);
    telegram.fault = undefined;
    rig.live(rig.direct).show({ markdown: 'preview' });
    const [part] = rig.channel.render({ markdown: 'b' });
    expect(await failureOf(rig.channel.edit(rig.direct, '1', part))).toMatchObject({ kind: 'later' });
    expect((await failureOf(rig.deliver({ markdown: 'c' }))).details.waitMs).toBeGreaterThan(0);
    await rig.deliver({ markdown: 'elsewhere' }, { place: telegram.group });
    expect(chatCalls(telegram)).toEqual(['sendMessage', 'sendMessage']);
  });

  it.each([
    ['nothing listens', (telegram) => telegram.close()],
    ['TLS fails', (telegram) => (telegram.settings.apiRoot = telegram.url.replace('http', 'https'))],
    ['the proxy turns it away', (telegram) => (telegram.settings.proxy = telegram.url)],
  ])('knows that nothing arrived when %s', async (_name, sabotage) => {
    const { rig } = await startBoth(sabotage);
    expect(await failureOf(rig.deliver({ markdown: 'a' }))).toMatchObject({ kind: 'later' });
    expect(await failureOf(rig.deliver({ markdown: '', file: rig.file('file', 'a', PNG) }))).toMatchObject({
      kind: 'later',
    });
    expect(JSON.stringify([rig.log.lines, rig.channel.status()])).not.toContain(rig.secrets[0]);
  });
});

describe('files to Telegram', () => {
  it('plays what Telegram can play', async () => {
    const { rig, telegram } = await startBoth();
    const files = [
      ['audio', 'a.ogg'],
      ['audio', 'a.mp3'],
      ['audio', 'a.wav'],
      ['video', 'a.mp4'],
      ['image', 'a.svg'],
    ];
    for (const [kind, name] of files) await rig.deliver({ markdown: '', file: rig.file(kind, name, PNG) });
    expect(chatCalls(telegram)).toEqual(['sendVoice', 'sendAudio', 'sendDocument', 'sendVideo', 'sendDocument']);
  });

  it('sends a long caption after the file, and keeps an awkward name readable', async () => {
    const { rig, telegram } = await startBoth();
    const markdown = 'long '.repeat(300).trim();
    await rig.deliver({ markdown, file: rig.file('file', 'a;b"\n.txt', PNG) });
    expect(telegram.shown()).toMatchObject([{ text: '', file: { name: 'a_b__.txt' } }, { text: markdown }]);
  });

  it("edits a file's caption", async () => {
    const { rig, telegram } = await startBoth();
    const [id] = await rig.deliver({ markdown: 'Apply?', file: rig.file('file', 'a.diff', PNG), buttons: CHOICES });
    await rig.channel.edit(rig.direct, id, rig.channel.render({ markdown: 'Applied' })[0]);
    expect(telegram.shown()).toMatchObject([{ text: 'Applied', buttons: [] }]);
  });

  it('refuses a file that is empty or gone', async () => {
    const { rig } = await startBoth();
    expect(() => rig.channel.render({ markdown: '', file: rig.file('file', 'a', Buffer.alloc(0)) })).toThrow(/empty/);
    const file = rig.file('file', 'a', PNG);
    rmSync(file.path);
    expect(await failureOf(rig.deliver({ markdown: '', file }))).toMatchObject({ kind: 'refused' });
  });

  it.each(['http', 'socks5'])('polls, sends, downloads and uploads through a %s proxy only', async (scheme) => {
    const decoy = await serveLoopback(() => {});
    const direct = vi.fn();
    decoy.server.on('connection', direct);
    let proxy;
    const { rig, telegram } = await startBoth(async (platform) => {
      proxy = await startProxy(scheme, platform.server.address().port);
      Object.assign(platform.settings, { proxy: proxy.url, apiRoot: decoy.url.replace('127.0.0.1', 'localhost') });
    });
    onTestFinished(proxy.close);
    onTestFinished(decoy.close);
    const message = await rig.received(telegram.say('look', { file: { kind: 'image', name: 'a.png', bytes: PNG } }));
    expect(await buffer(await rig.channel.download(message.attachments[0], new AbortController().signal))).toEqual(PNG);
    await rig.deliver({ markdown: '', file: rig.file('file', 'a.bin', PNG) });
    for (let count = 0; count < 10; count++) await rig.deliver({ markdown: 'again' });
    expect(telegram.shown()[0].file.bytes).toEqual(PNG);
    expect(new Set(proxy.hosts)).toEqual(new Set(['localhost']));
    expect(proxy.hosts.length, 'connections are kept open').toBeLessThan(6);
    expect(direct).not.toHaveBeenCalled();
  });
});

describe('a running turn on Telegram', () => {
  it('costs a quick answer exactly one call', async () => {
    const { rig, telegram } = await startBoth();
    const view = rig.live(rig.direct);
    view.show({ markdown: 'Quick' });
    view.end('done', true);
    await rig.deliver({ markdown: 'Quick' }, { replaces: view.id });
    await rig.received(telegram.say('a round trip'));
    expect(chatCalls(telegram)).toEqual(['sendMessage']);
  });

  it("turns the draft's stop button into a press, while the turn runs", async () => {
    const { rig, telegram } = await startBoth();
    const view = rig.live(rig.direct);
    view.show({ markdown: 'Working' });
    await until(() => telegram.draft());
    expect(view.stopDataCalls).toBe(0);
    telegram.stopDraft();
    await until(() => rig.presses.length);
    view.end('stopped', false);
    telegram.stopDraft();
    await rig.received(telegram.say('a round trip'));
    expect(rig.presses).toMatchObject([{ data: `stop-${view.id}`, sender: { id: telegram.owner } }]);
  });

  it('shows a sign of life in a silent turn, the first words without delay, and keeps the draft alive', async () => {
    const { rig, telegram } = await startBoth();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const view = rig.live(rig.direct);
    vi.advanceTimersByTime(2000);
    await until(() => telegram.draft()?.text === '' && telegram.callsOf('sendChatAction').length);
    view.show({ markdown: 'First words' });
    await until(() => telegram.draft().text === 'First words');
    await rig.received(telegram.say('a round trip'));
    vi.advanceTimersByTime(25_000);
    await until(() => telegram.previews().length === 3);
  });

  it.each([
    [400, 'TEXTDRAFT_PEER_INVALID'],
    [404, 'Not Found'],
  ])('edits a message where a draft gets a %i', async (code, why) => {
    const { rig, telegram } = await startBoth();
    telegram.intercept = ({ method }, refuse) => method === 'sendMessageDraft' && refuse(why, code);
    rig.live(rig.direct).show({ markdown: 'Working' });
    await until(() => telegram.shown().length);
    expect(telegram.shown()).toMatchObject([{ text: 'Working', buttons: ['Stop'], silent: true }]);
  });

  it('ends in a group with a new message that notifies, without waiting for a slow preview', async () => {
    const { rig, telegram } = await startBoth();
    const place = telegram.group;
    let release;
    telegram.intercept = ({ params }) => params.disable_notification && new Promise((resolve) => (release = resolve));
    const view = rig.live(place);
    view.show({ markdown: 'Work' });
    await until(() => release);
    view.end('done', true);
    await rig.deliver({ markdown: 'Worked' }, { place, replaces: view.id });
    release();
    await until(() => telegram.callsOf('deleteMessage').length && !rig.store.list('live:').length);
    expect(telegram.shown(place)).toMatchObject([{ text: 'Worked', silent: false }]);
  });

  it('removes a preview after the wait that kept it, and one that a restart left', async () => {
    const { rig, telegram } = await startBoth();
    const [first, second] = telegram.topics;
    const view = rig.live(first);
    view.show({ markdown: 'One' });
    rig.live(second).show({ markdown: 'Two' });
    await until(() => rig.store.list('live:').length === 2);
    telegram.fault = () => 'rate-limit';
    await failureOf(rig.deliver({ markdown: 'a' }, { place: first }));
    view.end('failed', false);
    await until(() => telegram.shown(first).length === 0);
    expect(telegram.shown(second)).toHaveLength(1);
    await rig.restart();
    await until(() => telegram.shown(second).length === 0);
  });
});
