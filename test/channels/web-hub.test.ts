import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startBrowser } from '../support/browser.ts';
import { until } from '../support/changes.ts';
import { startHub } from '../support/hub.ts';
import { describeWith } from '../support/programs.ts';
import { PNG } from './rig.ts';

const MB = 1024 * 1024;

describeWith(['chromium', 'ps'], 'from Chromium through the hub and the real Claude Code', () => {
  let browser;
  let hub;
  let page;
  let problems;

  const see = (text, within = '#entries') => page.locator(within).getByText(text).last().waitFor();
  const press = (name) => page.getByRole('button', { name }).first().click();
  async function say(text) {
    await page.getByRole('textbox').fill(text);
    await page.keyboard.press('Enter');
  }
  async function download(name) {
    const [file] = await Promise.all([
      page.waitForEvent('download'),
      page.locator('.bot a', { hasText: name }).click(),
    ]);
    return readFileSync(await file.path());
  }

  beforeAll(async () => {
    [browser, hub] = await Promise.all([startBrowser(), startHub()]);
    ({ page, problems } = await browser.open((await hub.call('login_link')).url));
    await page.locator('#status.connected').waitFor();
  });
  afterAll(async () => {
    await Promise.all([browser.close(), hub.close()]);
    expect(problems).toEqual([]);
  });

  it('writes a file after an approval, and downloads the same bytes', async () => {
    const path = join(hub.workspace, '会议 纪要.md');
    await say(
      hub.model.script(
        { write: { path, content: 'All green.\n' } },
        { tool: 'send_file', input: { path } },
        'Sent **it**.',
      ).text,
    );
    await see('All green.');
    await press(/^Allow/);
    await see('Sent it.');
    expect(String(await download('会议 纪要.md'))).toBe('All green.\n');
    await page.locator('.buttons').waitFor({ state: 'detached' });
  });

  it('streams an answer, and stops it', async () => {
    const prompt = hub.model.script({ text: 'Half a thought ', hang: true });
    await say(prompt.text);
    await see('Half a thought', '#turns');
    await press('Stop');
    await until(() => prompt.requests()[0].disconnected);
    await page.locator('#turns article').waitFor({ state: 'detached' });
  });

  it('asks a question and passes on the pick', async () => {
    const questions = [{ question: 'Which database?', options: [{ label: 'Postgres' }, { label: 'SQLite' }] }];
    const prompt = hub.model.script({ tool: 'ask_user', input: { questions } }, 'Noted.');
    await say(prompt.text);
    await press('SQLite');
    await see('Noted.');
    expect(prompt.requests().at(-1).toolResults.join()).toContain('SQLite');
  });

  it('gives the model an uploaded image', async () => {
    const prompt = hub.model.script('A dot.');
    await page.locator('#picker').setInputFiles({ name: 'dot.png', mimeType: 'image/png', buffer: PNG });
    await say(prompt.text);
    await see('A dot.');
    expect(prompt.requests()[0].images).toHaveLength(1);
  });

  it('takes in and hands out 100 MB in less than 30 MB of memory', async () => {
    const bytes = randomBytes(100 * MB);
    const path = join(hub.workspace, 'big.bin');
    writeFileSync(path, bytes);
    const memory = () => 1024 * Number(execFileSync('ps', ['-o', 'rss=', '-p', String(hub.pid)]));
    const before = memory();
    let peak = before;
    const sampler = setInterval(() => {
      peak = Math.max(peak, memory());
    }, 50);
    try {
      await page.locator('#picker').setInputFiles(path);
      await say(hub.model.script({ tool: 'send_file', input: { path } }, 'There and back.').text);
      await see('There and back.');
      expect((await download('big.bin')).equals(bytes)).toBe(true);
    } finally {
      clearInterval(sampler);
    }
    expect(peak - before).toBeLessThan(30 * MB);
  });

  it('delivers what was typed while the hub was down, under the earlier history', async () => {
    writeFileSync(join(hub.home, 'config.json'), JSON.stringify({ port: Number(new URL(hub.url).port), spares: 0 }));
    await hub.kill();
    await see('Reconnecting', '#status');
    const prompt = hub.model.script('Back again.');
    await say(prompt.text);
    await see('Not sent yet', '#unsent');
    await hub.start();
    await see('Back again.');
    await see('Sent it.');
    expect(prompt.asked()).toBe(1);
  });
});
