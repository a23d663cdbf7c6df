import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { serve } from '@hono/node-server';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { web } from '../../src/channels/web/index.ts';
import { PHONE, startBrowser } from '../support/browser.ts';
import { until } from '../support/changes.ts';
import { describeWith } from '../support/programs.ts';
import { CHOICES, PNG, startRig } from './rig.ts';

const BASE = '/bots/default/web';
const CSP = `default-src 'none'; ${['script', 'style', 'img', 'media', 'connect'].map((kind) => `${kind}-src 'self'`).join('; ')}`;
/** A tenth of a second of silence. */
const WAV = Buffer.concat([
  Buffer.from('524946464403000057415645666d74201000000001000100401f0000401f0000010008006461746120030000', 'hex'),
  Buffer.alloc(800, 128),
]);

describeWith(['chromium'], 'the local chat’s page in Chromium', () => {
  let browser;
  let rig;
  let server;
  let page;
  let problems;
  /** Answers in the channel's place, when it returns something. */
  let intercept;

  async function open(options?) {
    await page?.context().close();
    ({ page, problems } = await browser.open(`http://127.0.0.1:${server.address().port}${BASE}/`, options));
    await page.locator('#status.connected').waitFor();
  }
  const see = (text, within = '#entries') => page.locator(within).getByText(text).first().waitFor();
  async function type(text) {
    await page.getByRole('textbox').fill(text);
    await page.keyboard.press('Enter');
  }

  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser.close());
  beforeEach(async () => {
    intercept = undefined;
    rig = await startRig(web, { owner: 'local', settings: {}, env: {}, connected() {}, close() {} });
    rig.commands.push(...['status', 'stopall'].map((name) => ({ name, summary: { en: name, zh: name } })));
    const fetch = async (request) => {
      const path = new URL(request.url).pathname.slice(BASE.length);
      const response = (await intercept?.(request, path)) ?? (await rig.channel.fetch(request, path));
      response.headers.append('content-security-policy', CSP);
      return response;
    };
    server = serve({ fetch, hostname: '127.0.0.1', port: 0 });
    await once(server, 'listening');
    await open();
  });
  afterEach(async () => {
    await page.context().close();
    server.close().closeAllConnections();
    await rig.close();
    expect(problems).toEqual([]);
  });

  it('shows everyone’s text as text', async () => {
    const markup = '<img src=x onerror="document.title=1"><script>document.title=2</script>';
    await type(`**mine** ${markup}`);
    await see(`**mine** ${markup}`);
    await rig.deliver({
      markdown: `${markup}\n\n[run](javascript:alert(1)) ![pixel](https://example.org/p.png)`,
      buttons: [[{ label: markup, data: 'x' }]],
      activity: [{ title: markup, status: 'done' }],
    });
    await see(markup, '.bot .body');
    expect(await page.locator('#entries :is(img, script)').count()).toBe(0);
    expect(await page.locator('#entries a').evaluateAll((links) => links.map((a) => a.href))).toEqual([
      'https://example.org/p.png',
    ]);
  });

  it('streams a turn with a Stop button, also to a page opened midway', async () => {
    const view = rig.live(rig.direct);
    view.show({ markdown: 'Looking', activity: [{ title: 'npm test', status: 'running' }] });
    await see('npm test', '#turns');
    await page.reload();
    await see('Looking', '#turns');
    await page.getByRole('button', { name: 'Stop' }).click();
    expect((await until(() => rig.presses[0])).data).toBe(`stop-${view.id}`);
    view.end('stopped', true);
    await rig.deliver({ markdown: 'Stopped.' }, { replaces: view.id });
    await see('Stopped.');
    expect([await page.locator('#turns article').count(), await page.locator('#stop').isVisible()]).toEqual([0, false]);
  });

  it('keeps an approval in sight above a long turn', async () => {
    await open(PHONE);
    const view = rig.live(rig.direct);
    view.show({ markdown: `${'A line of thought.\n\n'.repeat(80)}The end.` });
    await rig.deliver({ markdown: 'Run `ls`?', buttons: CHOICES });
    await Promise.all([see('Deny'), see('The end.', '#turns')]);
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    for (const text of ['Deny', 'The end.']) {
      const { y } = await page.getByText(text).boundingBox();
      expect(y > 0 && y < PHONE.viewport.height, text).toBe(true);
    }
    view.end('done', false);
  });

  it('works by keyboard alone', async () => {
    await page.keyboard.type('/st');
    expect(await page.locator('#hints b').allTextContents()).toEqual(['/stop', '/status', '/stopall']);
    for (const key of ['ArrowDown', 'Tab', 'a', 'Shift+Enter', 'b', 'Enter']) await page.keyboard.press(key);
    await page.keyboard.type('/stop\n');
    await until(() => rig.events.length === 2);
    expect(rig.events.map(({ text }) => text)).toEqual(['/status a\nb', '/stop']);

    rig.flash = 'Denied';
    const [id] = await rig.deliver({ markdown: 'Run `ls`?', buttons: CHOICES });
    await see('Deny');
    for (let tabs = 0; tabs < 8 && (await page.locator(':focus').textContent()) !== 'Deny'; tabs++)
      await page.keyboard.press('Shift+Tab');
    await page.keyboard.press('Enter');
    await see('Denied', '#toast');
    await rig.channel.edit(rig.direct, id, { markdown: 'Not run.' });
    await page.locator('#text:focus').waitFor();
    expect(rig.presses).toMatchObject([{ data: 'deny-1' }]);
  });

  it('takes files that are picked, pasted and dropped', async () => {
    await page.locator('#picker').setInputFiles([
      { name: '会议 纪要.png', mimeType: 'image/png', buffer: PNG },
      { name: 'mistake.txt', mimeType: 'text/plain', buffer: Buffer.from('no') },
    ]);
    await page.getByRole('button', { name: 'Remove mistake.txt' }).click();
    await page.evaluate(() => {
      const carrying = (name) => {
        const data = new DataTransfer();
        data.items.add(new File([name], name));
        return data;
      };
      document.dispatchEvent(new ClipboardEvent('paste', { clipboardData: carrying('pasted.txt') }));
      document.dispatchEvent(new DragEvent('drop', { dataTransfer: carrying('dropped.txt') }));
    });
    await type('three files');
    const { attachments } = await until(() => rig.events[0]);
    const received = attachments.map(async (file) => [
      file.kind,
      file.name,
      await buffer(await rig.channel.download(file)),
    ]);
    expect(await Promise.all(received)).toEqual([
      ['image', '会议 纪要.png', PNG],
      ['file', 'pasted.txt', Buffer.from('pasted.txt')],
      ['file', 'dropped.txt', Buffer.from('dropped.txt')],
    ]);
  });

  it('shows images and audio, and downloads everything else', async () => {
    const html = Buffer.from('<script>document.title = "ran"</script>');
    for (const file of [
      ['image', 'dot.png', PNG],
      ['audio', 'note.wav', WAV],
      ['image', '报告 1.html', html],
    ]) {
      await rig.deliver({ markdown: '', file: rig.file(...file) });
    }
    await expect
      .poll(() => page.locator('figure img').evaluate((image) => image.naturalWidth), { timeout: 60_000 })
      .toBe(1);
    await expect
      .poll(() => page.locator('audio').evaluate((audio) => audio.duration), { timeout: 60_000 })
      .toBeCloseTo(0.1);
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('报告 1.html').click()]);
    expect([download.suggestedFilename(), readFileSync(await download.path())]).toEqual(['报告 1.html', html]);
  });

  it('keeps a message through an outage and a reload, and delivers it once', async () => {
    intercept = (_request, path) =>
      ['/events', '/messages'].includes(path) ? new Response('', { status: 503 }) : undefined;
    await rig.restart();
    await see('Reconnecting', '#status');
    await type('first');
    await type('second');
    await see('Not sent yet', '#unsent');
    await page.reload();
    await see('second', '#unsent');
    await rig.deliver({ markdown: 'Said meanwhile' });

    // The first one arrives, but its confirmation is lost.
    intercept = async (request, path) => {
      if (path !== '/messages') return;
      intercept = undefined;
      await rig.channel.fetch(request, path);
      return new Response('', { status: 502 });
    };
    await see('second');
    expect(await page.locator('.body').allTextContents()).toEqual(['Said meanwhile', 'first', 'second']);
    expect(rig.events.map(({ text }) => text)).toEqual(['first', 'second']);
  });

  it('gives a refused message back, and says when the login has ended', async () => {
    intercept = () => Response.json({ error: 'too long' }, { status: 400 });
    await type('my words');
    await see('Not sent: too long', '#unsent');
    await page.getByRole('button', { name: 'Edit' }).click();
    expect(await page.getByRole('textbox').inputValue()).toBe('my words');
    intercept = () => new Response('', { status: 401 });
    await rig.restart();
    await see('Signed out', '#status');
  });

  it('opens at the newest message, and keeps its place while paging back', async () => {
    for (let index = 0; index < 60; index++) await rig.deliver({ markdown: `note ${index}.` });
    await open();
    const top = async (text) => (await page.getByText(text).boundingBox()).y;
    expect(await top('note 59.')).toBeLessThan(800);
    expect(await page.locator('article').count()).toBe(50);
    await page.locator('#earlier').scrollIntoViewIfNeeded();
    const before = await top('note 10.');
    await page.locator('#earlier').click();
    await see('note 0.');
    expect(Math.abs((await top('note 10.')) - before)).toBeLessThan(2);
    expect(await page.locator('#earlier').isVisible()).toBe(false);
  });

  it('fits a phone, in Chinese and in the dark', async () => {
    rig.locale = 'zh';
    await open({ ...PHONE, colorScheme: 'dark' });
    const wide = 'wide_'.repeat(60);
    await rig.deliver({ markdown: `${wide}\n\n\`\`\`\n${wide}\n\`\`\`\n\n|a|\n|-|\n|${wide}|`, buttons: CHOICES });
    await page.getByRole('textbox').fill('你好');
    await page.getByRole('button', { name: '发送' }).tap();
    await see('你好');
    expect(await page.locator('main').evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(PHONE.viewport.width);
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(21, 23, 24)');
  });
});
