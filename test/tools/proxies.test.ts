import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startCompanionModel } from '../support/companion.ts';
import { makeHub } from '../support/hub.ts';
import { startSearch } from '../support/search.ts';

/** Notes the name that it is asked for, and tunnels to that port of this test's own servers whatever the name. */
async function startProxy() {
  const asked = [];
  const server = createServer(async (client) => {
    client.on('error', () => {});
    const next = async () => (await once(client, 'data'))[0];
    const first = await next();
    let host, port;
    if (first[0] === 5) {
      client.write(Buffer.of(5, 0));
      const request = await next();
      [host, port] = [request.toString('latin1', 5, request.length - 2), request.readUInt16BE(request.length - 2)];
      client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    } else {
      [, host, port] = /^CONNECT (.+?):(\d+)/.exec(first.toString());
      client.write('HTTP/1.1 200 OK\r\n\r\n');
    }
    asked.push(host);
    client.pipe(connect(Number(port), '127.0.0.1').on('error', () => {})).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { asked, port: (server.address() as any).port };
}

const renamed = (settings, name) => JSON.parse(JSON.stringify(settings).replaceAll('127.0.0.1', name));

test.each(['http', 'socks5h'])('search providers and memory’s models are reached through %s', async (scheme) => {
  const [proxy, providers, model] = await Promise.all([startProxy(), startSearch(), startCompanionModel()]);
  const hub = await makeHub({
    config: {
      ...renamed(providers.config, 'search.invalid'),
      memory: { models: renamed(model.models(), 'model.invalid') },
    },
    env: { ...providers.env, ...model.env, ALL_PROXY: `${scheme}://127.0.0.1:${proxy.port}` },
  });
  onTestFinished(async () => void (await Promise.all([hub.close(), providers.close(), model.close()])));
  expect((await hub.call('web_search', { query: 'tea' })).results).not.toEqual([]);
  const messages = [{ key: '1', account: 'mia', name: 'Mia', text: 'I like sleet' }];
  await hub.call('companion_replay', { conversation: 'replay:tea', messages });
  expect(hub.sql('SELECT text FROM memory_facts')).toEqual([{ text: 'Mia likes sleet.' }]);
  expect([...new Set(proxy.asked)]).toEqual(['search.invalid', 'model.invalid']);
});
