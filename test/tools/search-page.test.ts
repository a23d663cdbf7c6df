import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { SYSTEM_NETWORK } from '../../src/tools/search/network.ts';
import { readPage } from '../../src/tools/search/page.ts';
import { readable } from '../../src/tools/search/readable.ts';
import { serveLoopback } from '../support/loopback.ts';

/** Only ever handed to the dialer below, which connects to this test's own server whatever it is given. */
const PUBLIC = '93.184.216.34';
const HTML = { 'content-type': 'text/html; charset=utf-8' };
let server, routes, dialed, answers, hosts;

const network = {
  resolve: async (host) => answers[host]?.shift() ?? [PUBLIC],
  dial(addresses) {
    dialed.push(...addresses);
    return connect(server.server.address().port, '127.0.0.1');
  },
};
const read = (url, timeoutMs = 60_000) =>
  readPage(new URL(url), { network, locale: 'en', signal: new AbortController().signal, timeoutMs });

beforeAll(async () => {
  server = await serveLoopback((request, response) => {
    hosts.push(request.headers.host);
    const [status, headers, body] = routes[request.url] ?? [404, {}, ''];
    response.writeHead(status, headers);
    if (body === undefined) response.write('never ends');
    else response.end(body);
  });
});
beforeEach(() => {
  [routes, dialed, answers, hosts] = [{}, [], {}, []];
});
afterAll(() => server.close());

test('a page becomes its main text in Markdown, through redirects and compression', async () => {
  const html = `<!DOCTYPE html><html><head><title>Tea &amp; you</title><style>p{}</style></head><body><nav>Menu</nav>
    <main><h1>Tea</h1><p>See <a href="../more?a=1&amp;b=2">more</a> <a href="javascript:x()">now</a>.<script>x()</script>
    <ul><li>green<li>black</ul><pre><code class="language-js">if (a &lt; b)\n  go();</code></pre>
    <table><tr><th>Kind</th></tr><tr><td>oolong</td></tr></table></main><footer>Legal</footer>`;
  routes['/'] = [301, { location: '/docs/tea' }, ''];
  routes['/docs/tea'] = [200, { ...HTML, 'content-encoding': 'gzip' }, gzipSync(html)];
  const page = await read('http://site.example/');
  expect(page).toMatchObject({ title: 'Tea & you', finalUrl: 'http://site.example/docs/tea' });
  for (const part of [
    '# Tea',
    '[more](http://site.example/more?a=1&b=2)',
    '- green\n- black',
    '```js\nif (a < b)\n  go();',
    '| oolong |',
  ])
    expect(page.content).toContain(part);
  expect(page.content).not.toMatch(/Menu|Legal|x\(\)|p\{\}/);
  expect(hosts).toEqual(['site.example', 'site.example']);
});

test('end tags may be left out, and a long page is read whole', async () => {
  const part = '<h2>A <em>b </em>c</h2><p>one<br> two<ol><li>a<li>b</ol><table><tr><th>x<th>y<tr><td>1|2<td>3</table>';
  const markdown = '## A *b* c\n\none\ntwo\n\n1. a\n1. b\n\n| x | y |\n| --- | --- |\n| 1\\|2 | 3 |';
  routes['/'] = [200, HTML, part.repeat(1000)];
  expect((await read('http://site.example/')).content).toBe(Array(1000).fill(markdown).join('\n\n'));
});

test('a table keeps its caption, and a redirect its letters', async () => {
  routes['/'] = [302, { location: Buffer.from('/茶').toString('latin1') }, ''];
  routes['/%E8%8C%B6'] = [200, HTML, '<table><caption>In tonnes</caption><tr><th>x<tr><td>1<td>2</table>'];
  expect((await read('http://site.example/')).content).toBe('In tonnes\n\n| x |  |\n| --- | --- |\n| 1 | 2 |');
});

test('other work goes on while a page is converted, and can stop it', async () => {
  const stop = new AbortController();
  const converting = readable('<p>a <b>b</b>'.repeat(100_000), new URL('http://site.example/'), stop.signal);
  for (let turn = 0; turn < 3; turn++) await setImmediate();
  stop.abort(new Error('stopped'));
  await expect(converting).rejects.toThrow('stopped');
});

test('the declared encoding is honoured', async () => {
  routes['/'] = [
    200,
    { 'content-type': 'text/html' },
    Buffer.from('<meta charset="gbk"><p>\xc4\xe3\xba\xc3', 'latin1'),
  ];
  expect((await read('http://site.example/')).content).toBe('你好');
});

const PRIVATE = ['127.0.0.1', '0.0.0.0', '10.1.2.3', '172.16.0.9', '192.168.7.7', '169.254.1.1', '100.64.0.9'];
const PRIVATE_V6 = [
  '::1',
  '::',
  'fc00::9',
  'fe80::9',
  '::ffff:10.1.2.3',
  '::a01:203',
  '64:ff9b::a01:203',
  '2002:a01:203::',
];

test.each([...PRIVATE, ...PRIVATE_V6])(
  '%s is never dialled: as a literal, after DNS or after a redirect',
  async (address) => {
    const literal = `http://${address.includes(':') ? `[${address}]` : address}/`;
    answers['inner.example'] = [[PUBLIC, address], [address]];
    for (const url of [literal, 'https://inner.example/']) await expect(read(url)).rejects.toThrow('private or local');
    expect(dialed).toEqual([]);
    for (const location of [literal, 'http://inner.example/']) {
      routes['/'] = [302, { location }, ''];
      await expect(read('http://site.example/')).rejects.toThrow('private or local');
    }
    expect(dialed).toEqual([PUBLIC, PUBLIC]);
  },
);

test.each(['localhost', 'a.localhost.', '2130706433', '0x7f.1', 'printer'])('nor is %s', async (host) => {
  await expect(read(`http://${host}/`)).rejects.toThrow('private or local');
  expect(dialed).toEqual([]);
});

test('a name that changes its answer is vetted again', async () => {
  answers['site.example'] = [[PUBLIC], ['10.1.2.3']];
  routes['/'] = [302, { location: '/next' }, ''];
  await expect(read('http://site.example/')).rejects.toThrow('private or local');
  expect(dialed).toEqual([PUBLIC]);
});

test.each([
  ['HTTP 404', [404, HTML, 'Gone']],
  ['too many times', [302, { location: '/' }, '']],
  ['not a web address', [302, { location: 'ftp://site.example/' }, '']],
  ['application/pdf', [200, { 'content-type': 'application/pdf' }, '%PDF']],
  ['no text', [200, HTML, '<script>render()</script>']],
  ['too large', [200, { ...HTML, 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(6 << 20))]],
  ['too complex', [200, HTML, `${'<b>'.repeat(20_000)}deep`]],
  ['too large', [200, HTML, `<base href="/${'a'.repeat(1e6)}/">${'<a href=b>c</a>'.repeat(1e5)}`]],
  ['too complex', [200, HTML, '<br>'.repeat(300_000)]],
  ['could not be reached', [200, { ...HTML, 'content-encoding': 'gzip' }, 'not gzip']],
])('says plainly: %s', async (message, route) => {
  routes['/'] = route;
  await expect(read('http://site.example/')).rejects.toThrow(message);
});

test('a body that never ends times out, and https does not settle for plain text', async () => {
  routes['/'] = [200, HTML];
  await expect(read('http://site.example/', 200)).rejects.toMatchObject({ code: 'timeout' });
  await expect(read('https://site.example/')).rejects.toThrow(/SSL|EPROTO/);
});

test('the system’s dialer connects to the address that it is given', async () => {
  const socket = SYSTEM_NETWORK.dial(['127.0.0.1'], server.server.address().port);
  socket.write('GET / HTTP/1.0\r\n\r\n');
  expect(await text(socket)).toContain('404');
});
