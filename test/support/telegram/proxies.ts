import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Each reads a client's request for a tunnel, grants it, and returns the host that was asked for. */
const HANDSHAKES = {
  async http(socket) {
    const [request] = await once(socket, 'data');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    return /^CONNECT (.*):\d+ /.exec(request)[1];
  },
  async socks5(socket) {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    return request[3] === 3 ? request.toString('latin1', 5, 5 + request[4]) : 'an address that was looked up locally';
  },
};

/** A proxy whose every tunnel leads to one loopback port. */
export async function startProxy(scheme, port) {
  const hosts = [];
  const server = createServer(async (client) => {
    client.on('error', () => {});
    hosts.push(await HANDSHAKES[scheme](client));
    const target = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.pipe(target).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `${scheme}://127.0.0.1:${server.address().port}`, hosts, close: () => void server.close() };
}
