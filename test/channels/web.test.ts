import { randomUUID } from 'node:crypto';
import { readdirSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { web as definition } from '../../src/channels/web/index.ts';
import { markdownView } from '../../src/channels/web/view.ts';
import { until } from '../support/changes.ts';
import { startWeb } from '../support/web.ts';
import { failureOf, PNG, startRig } from './rig.ts';

let web;
let rig;

beforeEach(async () => {
  web = startWeb();
  rig = await startRig(definition, web);
});
afterEach(() => rig.close());

function ask(path, init?) {
  const url = new URL(`http://localhost/bots/default/web${path}`);
  return rig.channel.fetch(new Request(url, { duplex: 'half', ...init }), path.split('?')[0]);
}
const post = (body) =>
  ask('/messages', { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) });
const history = async (before?) => (await ask(`/history${before ? `?before=${before}` : ''}`)).json();
const filesFolder = () => join(dirname(rig.file('file', 'any', PNG).path), 'channel/files');

describe('messages', () => {
  it('makes the one person the owner', () => {
    expect(definition.settings.parse({}).owners).toEqual(['local']);
  });

  it('takes a repeated message, and a repeated send, once', async () => {
    const draft = { id: randomUUID(), text: 'once', files: [] };
    await Promise.all([post(draft), post(draft)]);
    const [part] = rig.channel.render({ markdown: 'answer' });
    await rig.channel.send(rig.direct, part, { key: 'same' });
    await rig.restart();
    await post(draft);
    await rig.channel.send(rig.direct, part, { key: 'same' });
    expect((await history()).entries.map(({ text }) => text)).toEqual(['once', 'answer']);
    expect(new Set(rig.events.map(({ id }) => id))).toEqual(new Set([draft.id]));
  });

  it('shows nothing that the hub could not commit', async () => {
    rig.beforeReceive = () => Promise.reject(new Error('disk full'));
    expect((await post({ id: randomUUID(), text: 'lost?', files: [] })).status).toBe(503);
    expect((await history()).entries).toEqual([]);
  });

  it('puts a message above an answer that overtook it', async () => {
    rig.beforeReceive = () => rig.deliver({ markdown: 'pong' });
    await post({ id: randomUUID(), text: 'ping', files: [] });
    expect((await history()).entries.map(({ text }) => text)).toEqual(['ping', 'pong']);
  });

  it('pages through the history after a restart', async () => {
    const texts = Array.from({ length: 120 }, (_, index) => `note ${index}`);
    for (const markdown of texts) {
      if (markdown === 'note 70') await rig.restart();
      await rig.deliver({ markdown });
    }
    const pages = [await history()];
    while (pages[0].before) pages.unshift(await history(pages[0].before));
    expect(pages.map(({ entries }) => entries.length)).toEqual([20, 50, 50]);
    expect(pages.flatMap(({ entries }) => entries.map(({ text }) => text))).toEqual(texts);
  });

  it('passes on what a reply quotes', async () => {
    const [id] = await rig.deliver({ markdown: 'The build is red.' });
    const { quote } = await rig.received(web.say('why?', { replyTo: id }));
    expect(quote).toMatchObject({ id, text: 'The build is red.', fromBot: true });
  });

  it.each([
    ['not JSON', '{', 400, 'JSON'],
    ['empty', { id: randomUUID(), text: ' ', files: [] }, 400, 'text or a file'],
    ['under the bot’s id', { id: 'bot-key-1', text: 'hi', files: [] }, 400, 'id'],
    ['too long', { id: randomUUID(), text: 'x'.repeat(500_001), files: [] }, 400, 'attach it as a file'],
    ['far too long', 'x'.repeat(5_000_000), 413, '4 MB'],
    [
      'with a file that was never uploaded',
      { id: randomUUID(), text: '', files: [{ id: randomUUID(), name: 'a' }] },
      404,
      'not here',
    ],
  ])('refuses a message that is %s', async (_name, body, status, reason) => {
    const response = await post(body);
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringContaining(reason)]);
    expect(rig.events).toEqual([]);
  });

  it('is attended only while a page is open, and draws nothing otherwise', async () => {
    expect(rig.channel.attended()).toBe(true);
    web.close();
    await until(() => !rig.channel.attended());
    const view = rig.live(rig.direct);
    view.show({ markdown: 'So far' });
    await history();
    expect(view.stopDataCalls).toBe(0);

    await web.attach(rig.channel);
    await until(() => web.previews().some((text) => text.includes('So far')));
    view.end('done', false);
  });

  it('refuses other chats, and edits of what the person wrote', async () => {
    expect((await failureOf(rig.deliver({ markdown: 'hi' }, { place: { chat: 'other', private: true } }))).kind).toBe(
      'refused',
    );
    const id = web.say('mine');
    await until(() => web.acknowledged(id));
    expect((await failureOf(rig.channel.edit(rig.direct, id, { markdown: 'yours' }))).kind).toBe('refused');
  });

  it('adds the slash on which the page’s addresses depend', async () => {
    expect((await ask('')).headers.get('location')).toBe('./web/');
  });
});

describe('files', () => {
  const sent = async (name, bytes = Buffer.from('0123456789')) => {
    const [id] = await rig.deliver({ markdown: '', file: rig.file('image', name, bytes) });
    return `/files/${id}?name=${encodeURIComponent(name)}`;
  };

  it.each(['page.html', 'drawing.svg', 'run.js', 'paper.pdf', 'png'])('serves %s only as a download', async (name) => {
    const { headers } = await ask(await sent(name), { method: 'HEAD' });
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename*=UTF-8''${name}`,
      'x-content-type-options': 'nosniff',
    });
  });

  it.each([
    ['bytes=2-4', 206, '234'],
    ['bytes=7-', 206, '789'],
    ['bytes=-2', 206, '89'],
    ['bytes=8-99', 206, '89'],
    ['bytes=10-', 416, ''],
    ['lines=1-2', 200, '0123456789'],
  ])('answers the range %s', async (range, status, body) => {
    const response = await ask(await sent('note.mp3'), { headers: { range } });
    expect([response.status, await response.text()]).toEqual([status, body]);
  });

  it('serves an empty file', async () => {
    const response = await ask(await sent('empty.txt', Buffer.alloc(0)));
    expect([response.status, await response.text()]).toEqual([200, '']);
  });

  it('takes no path for an id, and no file over the limit', async () => {
    expect((await ask('/files/..%2Fcopy-1')).status).toBe(400);
    expect((await ask('/files/bot-key-1', { method: 'PUT', body: 'x' })).status).toBe(400);
    const headers = { 'content-length': String(3 * 1024 ** 3) };
    expect((await ask(`/files/${randomUUID()}`, { method: 'PUT', headers, body: 'x' })).status).toBe(413);
  });

  it('keeps nothing of an upload that broke off', async () => {
    async function* broken() {
      yield PNG;
      throw new Error('connection reset');
    }
    expect((await ask(`/files/${randomUUID()}`, { method: 'PUT', body: broken() })).status).toBe(503);
    expect(readdirSync(filesFolder())).toEqual([]);
  });

  it('lets files go after thirty days', async () => {
    const [old, recent] = [await sent('old.png'), await sent('recent.png')];
    const longAgo = new Date(Date.now() - 31 * 86_400_000);
    utimesSync(join(filesFolder(), /bot-[\w-]+/.exec(old)[0]), longAgo, longAgo);
    await rig.restart();
    await sent('new.png');
    expect([(await ask(old)).status, (await ask(recent, { method: 'HEAD' })).status]).toEqual([404, 200]);
  });
});

describe('Markdown for the page', () => {
  const elementsIn = (nodes) => nodes.flatMap((node) => (node.tag ? [node, ...elementsIn(node.children)] : []));

  it('makes only harmless elements and web links of any text', () => {
    const pieces = [
      '<script>',
      '<img src=x onerror=a>',
      '[a](javascript:b)',
      '![a](https://example.org/p.png)',
      '<javascript:c>',
      '[r]',
      '\n\n[r]: data:text/html,x\n',
      '**',
      '`',
      '\n',
      '> ',
      '- ',
      '|a|\n|-|\n',
    ];
    const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 20 }), (parts) => {
      for (const { tag, attributes = {} } of elementsIn(markdownView(parts.join('')))) {
        expect(tag).toMatch(/^(p|a|h\d|strong|em|code|pre|ul|li|blockquote|div|table|t[rhd]|hr|br)$/);
        expect(attributes.href ?? 'https://').toMatch(/^https:\/\//);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 200 });
  });

  it('shows a target that is no web link as text', () => {
    expect(markdownView('[main](src/main.ts)')[0].children).toEqual(['main', ' (src/main.ts)']);
  });
});
