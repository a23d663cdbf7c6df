import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { relayTo } from '../soak/relay.ts';
import { ROOT } from '../support/folders.ts';
import { startHub } from '../support/hub.ts';
import { describeWith, findProgram } from '../support/programs.ts';

const SUITE = join(ROOT, 'test/programs/node_modules/.bin/conformance');
/** The other server scenarios call tools, prompts and resources that only the suite's own example has. */
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];

describeWith(['node24'], 'the MCP conformance suite', () => {
  let hub, relay;
  beforeAll(async () => {
    hub = await startHub();
    const { token } = await hub.call('token_create', { name: 'conformance' });
    // The suite cannot send a header of ours.
    relay = await relayTo(hub.url, () => ({ authorization: `Bearer ${token}` }));
  });
  afterAll(() => Promise.all([relay.close(), hub.close()]));

  const run = (url, scenario) =>
    promisify(execFile)(findProgram('node24'), [SUITE, 'server', '--url', `${url}/mcp`, '--scenario', scenario], {
      cwd: hub.folder,
      env: hub.env,
    }).catch((failure) => failure);

  test.each(SCENARIOS)('passes %s', async (scenario) => {
    const { code, stdout } = await run(relay.url, scenario);
    expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
    expect(code).toBeUndefined();
  });

  test('fails without the token', async () => {
    expect(await run(hub.url, 'server-initialize')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('1 failed'),
    });
  });
});
