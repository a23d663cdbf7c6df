import { afterAll, beforeAll, expect, test } from 'vitest';
import { startBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { makeWorker, startBroker } from '../support/nats.ts';
import { describeWith } from '../support/programs.ts';
import { openConsole } from './console.ts';

describeWith(['chromium', 'nats-server'], 'the workers panel, with a real broker and worker', () => {
  let browser, broker, hub, worker;

  beforeAll(async () => {
    [browser, broker] = await Promise.all([startBrowser(), startBroker()]);
    hub = await startHub({ hub: { nats: broker.settings() } });
    worker = makeWorker('laptop', broker.settings(), hub.model);
  });
  afterAll(async () => {
    await Promise.all([browser.close(), worker.close(), hub.close()]);
    await broker.close();
  });

  test('shows a worker as it joins, drains it and takes it back', async () => {
    const ui = await openConsole(browser, hub);
    const panel = ui.region('Workers');
    await ui.see('No worker has joined', panel);
    await worker.start();
    await ui.see('0 / 8', panel);
    await ui.press('Drain', panel);
    await ui.see('draining', panel);
    expect((await hub.call('worker_list')).workers).toMatchObject([{ name: 'laptop', state: 'draining' }]);
    await ui.press('Resume', panel);
    await ui.see('online', panel);
    expect(ui.problems).toEqual([]);
  });
});
