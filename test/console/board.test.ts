import { afterAll, beforeAll, expect, test } from 'vitest';
import { PHONE, startBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { describeWith } from '../support/programs.ts';
import { openConsole } from './console.ts';

describeWith(['chromium'], 'the kanban in Chromium', () => {
  let browser, hub, call, ui, page;

  beforeAll(async () => {
    [browser, hub] = await Promise.all([startBrowser(), startHub()]);
    ({ call } = await hub.mcp({ admin: true }));
    ui = await openConsole(browser, hub);
    page = ui.page;
    await ui.visit('board');
  });
  afterAll(() => Promise.all([browser.close(), hub.close()]));

  async function add(title, rest = {}) {
    const { id } = await call('board_add', { title, state: 'todo', ...rest });
    await ui.see(title);
    return id;
  }
  async function landsIn(column, id, state, where = ui) {
    await where.region(column).getByText(id, { exact: true }).waitFor();
    expect((await call('board_show', { id })).state).toBe(state);
  }
  async function centreOf(locator) {
    const { x, y, width, height } = await locator.boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
  }
  async function dragOver(title, column) {
    const [from, to] = [await centreOf(page.getByText(title)), await centreOf(ui.region(column))];
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(to.x, to.y, { steps: 3 });
    await page.getByRole('toolbar').waitFor();
    await page.mouse.move(to.x + 1, to.y);
  }

  test('a task is added, edited, commented on and done by the bot', async () => {
    await ui.see('No tasks yet');
    await ui.press('New task');
    await ui.field('Title').fill('Paint the shed');
    await ui.field('Description').fill(hub.model.script('Painted green.').text);
    await ui.field('Priority').selectOption('high');
    await ui.press('Add');
    await ui.press('Paint the shed');
    await ui.press('Edit');
    expect(await ui.field('Priority').inputValue()).toBe('high');
    await ui.field('Title').fill('Paint the barn');
    await call('board_update', { id: 'B1', priority: 'low', checklist: ['Buy paint'] });
    await ui.press('Save');
    await ui.field('Buy paint').click();
    await ui.field('Your comment').fill('Two coats');
    await page.keyboard.press('Enter');
    await ui.see('Two coats');
    expect(await call('board_show', { id: 'B1' })).toMatchObject({
      title: 'Paint the barn',
      priority: 'low',
      checklist: [{ done: true }],
      comments: [{ text: 'Two coats' }],
    });
    await ui.press('Have the bot do it');
    await ui.see('Painted green.');
    await page.keyboard.press('Escape');
    await landsIn('Done', 'B1', 'done');
  });

  test('a mouse drags a card; an illegal drop and Escape change nothing', async () => {
    const id = await add('By mouse', { state: 'triage' });
    await dragOver('By mouse', 'Review');
    await page.mouse.up();
    await dragOver('By mouse', 'Done');
    await page.keyboard.press('Escape');
    await page.mouse.up();
    await dragOver('By mouse', 'Blocked');
    await page.mouse.up();
    await landsIn('Blocked', id, 'blocked');
    expect((await call('board_show', { id })).revision).toBe(2);
    expect(await page.getByRole('dialog').count()).toBe(0);
  });

  test('a card that changed while it was held is not moved, and the page says why', async () => {
    const id = await add('Contested');
    await ui.press(`Move ${id}`);
    await call('board_claim', { id, assignee: 'a script' });
    await ui.press('Done', page.getByRole('toolbar'));
    await ui.see(id, page.locator('#toast.danger'));
    await landsIn('Running', id, 'running');
  });

  test('the keyboard moves a card, and the focus follows it', async () => {
    const id = await add('By keys', { state: 'triage' });
    await page.getByRole('button', { name: `Move ${id}` }).focus();
    for (const key of ['Enter', 'Escape', 'Space', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
    await landsIn('Ready', id, 'ready');
    await ui.region('Ready').locator(`[aria-label="Move ${id}"]:focus`).waitFor();
  });

  test('a finger drags a card by its grip, or taps it there', async () => {
    const id = await add('By finger', { state: 'triage' });
    const phone = await openConsole(browser, hub, PHONE);
    await phone.visit('board');
    const grip = phone.page.getByRole('button', { name: `Move ${id}` });
    const target = (name) => phone.page.getByRole('toolbar').getByRole('button', { name });
    const screen = await phone.page.context().newCDPSession(phone.page);
    const touch = (type, ...touchPoints) => screen.send('Input.dispatchTouchEvent', { type, touchPoints });
    const from = await centreOf(grip);
    await touch('touchStart', from);
    await touch('touchMove', { ...from, y: from.y + 40 });
    await touch('touchMove', await centreOf(target('Blocked')));
    await phone.page.locator('.dock .over').waitFor();
    await touch('touchEnd');
    await landsIn('Blocked', id, 'blocked', phone);
    await grip.tap();
    await target('Done').tap();
    await landsIn('Done', id, 'done', phone);
    await phone.page.close();
  });

  test('a long column comes in pages, and search narrows it', async () => {
    await Promise.all(Array.from({ length: 31 }, (_, i) => call('board_add', { title: `Idea ${i}`, state: 'triage' })));
    const cards = ui.region('Triage').getByRole('article');
    await ui.press('Show more');
    await cards.nth(30).waitFor();
    await ui.field('Search').fill('idea 17');
    await cards.nth(1).waitFor({ state: 'detached' });
    expect(await cards.innerText()).toContain('Idea 17');
    expect(ui.problems).toEqual([]);
  });
});
