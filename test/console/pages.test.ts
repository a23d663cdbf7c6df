import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DESKTOP, PHONE, startBrowser } from '../support/browser.ts';
import { until } from '../support/changes.ts';
import { chatOn } from '../support/chat.ts';
import { startHub } from '../support/hub.ts';
import { describeWith } from '../support/programs.ts';
import { startTelegram } from '../support/telegram.ts';
import { openConsole, PAGES } from './console.ts';

const HOSTILE = '<img src=x onerror=alert(1)><b id=hostile>';

describeWith(['chromium'], 'the console in Chromium, through the hub and the real Claude Code', () => {
  let browser, hub, telegram, chat, call, ui, page;

  beforeAll(async () => {
    telegram = await startTelegram();
    const setup = { platforms: [telegram], bots: { other: { config: { locale: 'zh' } } } };
    [browser, hub] = await Promise.all([startBrowser(), startHub(setup)]);
    ({ call } = await hub.mcp({ admin: true }));
    chat = chatOn(telegram);
    ui = await openConsole(browser, hub);
    page = ui.page;
  });
  afterAll(() => Promise.all([browser.close(), hub.close()]));

  const stored = () => JSON.parse(readFileSync(join(hub.botFolder(), 'config.json'), 'utf8'));

  test('the overview shows a live turn, answers its approval and stops it', async () => {
    await ui.see('telegram · connected');
    await ui.see('Nothing is running');
    const prompt = hub.model.script({ shell: 'touch allowed.txt' }, { hang: true });
    chat.say(prompt.text);
    await ui.see('touch allowed.txt', ui.region('Waiting for your approval'));
    await ui.press('Allow once');
    await until(() => existsSync(join(hub.workspace, 'allowed.txt')));
    await ui.press('Stop', ui.region('Live turns'));
    await ui.see('Nothing is running');
    await ui.see('stopped', ui.region('Recent activity'));
    expect(await ui.region('Workers').count()).toBe(0);
  });

  test('a conversation shows its approval, timeline and turns, and the local chat answers', async () => {
    await ui.visit('conversations');
    const frame = page.frameLocator('iframe');
    await frame.getByRole('textbox').fill(hub.model.script('Hello from the frame').text);
    await frame.getByRole('textbox').press('Enter');
    await ui.see('Hello from the frame', frame);

    await page.getByRole('link', { name: `Person ${telegram.owner}` }).click();
    chat.say(hub.model.script({ shell: 'touch denied.txt' }, 'Left it alone').text);
    await ui.press('Deny');
    await ui.see('denied', ui.region('History'));
    await ui.press('Turns');
    await ui.see('Left it alone', ui.region('History'));
    expect(existsSync(join(hub.workspace, 'denied.txt'))).toBe(false);
  });

  test('a schedule is refused without losing its words, then added, run, paused and removed', async () => {
    await ui.visit('schedules');
    await ui.press('New schedule');
    await ui.field('What to do or say').fill('Water the plants');
    await ui.field('Kind').selectOption('notify');
    await ui.field('Cron expression').fill('every day');
    await ui.press('Add');
    await page.locator('#toast.danger').waitFor();
    await ui.field('Cron expression').fill('0 9 1 6 *');
    await ui.press('Add');
    await ui.press('Run now');
    await chat.sees('Water the plants');
    await ui.see('posted', ui.region('Recent runs'));
    await ui.press('Pause');
    await ui.see('Resume');
    expect((await call('cron_list')).jobs).toMatchObject([{ state: 'paused', cron: '0 9 1 6 *' }]);
    await ui.press('Remove');
    await ui.see('Nothing is scheduled');
  });

  test('usage charts what the report says, and sets a budget', async () => {
    await ui.visit('usage');
    await ui.press('7 days');
    await ui.press('Turns');
    const { rows } = await call('usage_report');
    const bars = ui.region('By day').getByRole('img');
    await bars.nth(7).waitFor({ state: 'detached' });
    await bars
      .and(page.locator(`[aria-label$=": ${rows[0].turns}"]`))
      .first()
      .locator('i')
      .waitFor();
    await ui.see('claude', ui.region('By engine'));
    await ui.field('Cap').fill('25');
    await ui.press('Set cap');
    await ui.see('/ $25.00');
    expect((await call('budget_show')).budgets).toMatchObject([{ measure: 'cost', cap: 25, period: 'month' }]);
    await ui.press('Remove');
    await ui.see('No cap is set');
  });

  test('memory draws nodes and links, narrows to a node and retires a fact', async () => {
    await ui.visit('memory');
    await ui.see('Nothing is remembered yet');
    await call('memory_remember', { about: 'Redis', text: 'Redis holds only caches.' });
    await call('memory_remember', { about: 'Checkout', text: 'Checkout keeps carts in Redis.' });
    await ui.press('Checkout', ui.region('Graph'));
    await ui.gone('Redis holds only caches.');
    expect(await page.locator('.graph line').count()).toBe(1);
    await ui.press('Retire');
    await ui.see('No facts here');
    await ui.press('Show all');
    await ui.see('Redis holds only caches.');
  });

  test('a stranger is paired and shut out again, and a group is allowed', async () => {
    const stranger = chatOn(telegram, { from: telegram.stranger });
    await stranger.ask('hello', 'farhand access pair');
    await ui.visit('access');
    await ui.press('Let in as user');
    const row = ui.region('People').locator('.row', { hasText: telegram.stranger });
    expect(await ui.field('Role', row).inputValue()).toBe('user');
    await stranger.ask('/status', 'claude');
    await ui.press('Revoke', row);
    await row.waitFor({ state: 'detached' });
    await ui.field('Group’s id').fill(telegram.group.chat);
    await ui.press('Allow', ui.region('Groups'));
    await ui.field('Listens to').waitFor();
    const { people, groups } = await call('access_list');
    expect(people.map(({ id }) => id)).not.toContain(telegram.stranger);
    expect(groups).toMatchObject([{ chat: telegram.group.chat }]);
  });

  test('settings apply at once, and one that is refused changes nothing', async () => {
    await call('instructions_set', { text: 'Be brief.' });
    await ui.visit('settings');
    await ui.field('Approvals').selectOption('unsafe');
    await until(() => stored().approvals === 'unsafe');
    expect(ui.asked.at(-1)).toContain('without asking');
    await ui.field('Approvals').selectOption('ask');

    const instructions = ui.region('Instructions').getByRole('textbox');
    expect(await instructions.inputValue()).toBe('Be brief.');
    await instructions.fill('Answer in rhyme.');
    await ui.field('Language').selectOption('zh');
    await ui.press('保存', ui.region('指令'));
    await ui.field('语言').selectOption('en');
    await until(() => readFileSync(join(hub.botFolder(), 'agent.md'), 'utf8') === 'Answer in rhyme.');

    const { engines } = stored();
    const raw = ui.region('Every key');
    const shown = JSON.parse(await raw.getByRole('textbox').inputValue());
    expect(new Set(Object.values(shown.claude.env))).toEqual(new Set(['[secret]']));
    await raw.getByRole('textbox').fill('{"claude": {"colour": 1}}');
    await ui.press('Save', raw);
    await ui.see('colour', page.getByRole('alert'));
    await raw.getByRole('textbox').fill(JSON.stringify({ ...shown, kimi: { enabled: false } }));
    await ui.press('Save', raw);
    await until(() => stored().engines.kimi);
    expect(stored().engines).toEqual({ ...engines, kimi: { enabled: false } });
  });

  test('the explorer calls a tool with typed input, and sends token making to the CLI', async () => {
    await ui.visit('tools');
    await page.getByRole('link', { name: 'board_add' }).click();
    await ui.field('title *').fill('42');
    await ui.field('labels').fill('one');
    await ui.press('Call');
    await ui.see('labels', page.locator('output'));
    await ui.field('labels').fill('["one"]');
    await ui.press('Call');
    await ui.see('"revision"', page.locator('output'));
    expect((await call('board_list')).tasks).toMatchObject([{ title: '42', labels: ['one'] }]);
    await page.getByRole('link', { name: 'token_create' }).click();
    await ui.see('farhand token create NAME');
    expect(await page.getByRole('button', { name: 'Call' }).count()).toBe(0);
  });

  test('the switcher leads to another bot’s pages, in that bot’s language', async () => {
    await ui.visit('board');
    await ui.field('Bot').selectOption('other');
    await ui.see('还没有任务');
    for (const [name, [, title]] of Object.entries(PAGES)) {
      await ui.visit(name);
      expect(await page.locator('h1').innerText()).toBe(title);
    }
    await ui.field('机器人').selectOption('default');
    await ui.see('Pick a tool');
    await ui.field('Bot').selectOption('other');
    hub.editConfig((config) => Object.assign(config, { enabled: false }), 'other');
    await page.waitForURL('**/console/default/');
    await ui.see('disabled', ui.region('Bots and channels'));
  });

  test('hostile text stays text, nothing overflows and nothing comes from outside, at both widths', async () => {
    const text = `${HOSTILE}${'w'.repeat(30)}`;
    await call('board_add', { title: text, labels: [text], assignee: text });
    await call('cron_add', { prompt: text, in: '3d' });
    await call('memory_remember', { about: text, text });
    await call('instructions_set', { text: `</textarea>${text}` });
    chat.say(`${text} ${hub.model.script({ shell: `touch '${text}'` }).text}`);
    await chat.seesButton('Allow');
    hub.sql('UPDATE conversations SET title = ?', [text]);
    hub.sql("INSERT INTO pairings VALUES ('ABCDEF', 'telegram', '7', ?, 0, ?)", [text, Date.now() + 600_000]);

    for (const device of [DESKTOP, { ...PHONE, colorScheme: 'dark' }]) {
      const own = await openConsole(browser, hub, device);
      const origins = new Set();
      own.page.on('request', (request) => origins.add(new URL(request.url()).origin));
      for (const name of Object.keys(PAGES)) {
        await own.visit(name);
        if (name === 'tools') await own.page.goto(`${hub.url}/console/default/tools?open=board_list`);
        if (name === 'tools') await own.press('Call');
        await own.see(HOSTILE, own.page.locator('main'));
        expect(await own.page.locator('main img, #hostile').count(), name).toBe(0);
        const spill = await own.page
          .locator('html, main')
          .evaluateAll((all) => all.map((e) => e.scrollWidth - e.clientWidth));
        expect(spill, name).toEqual([0, 0]);
      }
      expect([own.problems, own.asked, [...origins]]).toEqual([[], [], [hub.url]]);
      await own.page.close();
    }
  });

  test('an open page outlives a restart of the hub, and says when it is signed out', async () => {
    await ui.visit('board');
    writeFileSync(join(hub.home, 'config.json'), JSON.stringify({ port: new URL(hub.url).port, spares: 0 }));
    await hub.kill();
    await ui.see('Connecting…');
    await ui.see(HOSTILE);
    await hub.start();
    await hub.call('board_add', { title: 'After the restart' });
    await ui.see('After the restart');
    await page.context().clearCookies();
    await hub.restart();
    await ui.see('Signed out');
    expect(ui.problems).toEqual([]);
  });
});
