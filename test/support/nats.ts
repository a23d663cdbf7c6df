/** A real nats-server on loopback, and the built `farhand worker`. It does not import vitest. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { changed, until } from './changes.ts';
import { engineLaunch, isolatedEnv } from './engines.ts';
import { makeTempFolder, ROOT, removeFolder } from './folders.ts';
import { FARHAND } from './hub.ts';

/** A program that can be killed and started again, with all that it has printed. */
function program(command, args: () => string[], options, ready: RegExp) {
  let child;
  const self = {
    output: '',
    get exitCode() {
      return child.exitCode;
    },
    get pid() {
      return child.pid;
    },
    /** Resolves with the match of `ready`. */
    start() {
      const from = self.output.length;
      const started = spawn(command, args(), { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
      let closed = false;
      child = started.on('close', () => (closed = true));
      for (const stream of [started.stdout, started.stderr]) {
        stream.setEncoding('utf8').on('data', (text) => {
          self.output += text;
          if (process.env.FARHAND_TEST_LOG) process.stderr.write(text);
          changed();
        });
      }
      return until(() => {
        if (closed) throw new Error(`It ended with ${started.exitCode}: ${self.output.slice(from)}`);
        return ready.exec(self.output.slice(from));
      }, `${command} to start`);
    },
    async kill(signal = 'SIGKILL') {
      if (!child || child.exitCode !== null || child.signalCode) return;
      child.kill(signal);
      await once(child, 'exit');
    },
  };
  return self;
}

/** `secured` runs deploy/nats.conf as it is, with a certificate of its own. `config` is the text of another config. */
export async function startBroker({ secured = false, config = '' } = {}) {
  const folder = makeTempFolder();
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const caFile = join(folder, 'certs/broker.pem');
  const configFile = secured ? join(ROOT, 'deploy/nats.conf') : join(folder, 'nats.conf');
  if (secured) {
    mkdirSync(join(folder, 'certs'));
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker';
    const files =
      '-addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout certs/broker-key.pem -out certs/broker.pem';
    execFileSync('openssl', `${request} ${files}`.split(' '), { cwd: folder, stdio: 'ignore' });
    for (const user of ['hub', 'laptop', 'build']) {
      env[`FARHAND_${user.toUpperCase()}_PASSWORD`] = `password_of_${user}`;
      writeFileSync(join(folder, user), `password_of_${user}\n`);
    }
  } else writeFileSync(configFile, `jetstream { store_dir: "data" }\n${config}`);
  let port = -1;
  const args = () => ['-c', configFile, '-a', '127.0.0.1', '-p', String(port)];
  const server = program('nats-server', args, { cwd: folder, env }, /connections on 127.0.0.1:(\d+)[\s\S]*is ready/);
  port = Number((await server.start())[1]);
  const url = `${secured ? 'tls' : 'nats'}://127.0.0.1:${port}`;
  return Object.assign(server, {
    ...{ url, port, folder },
    /** The hub's `nats` key, or a worker's way in. */
    settings: (user = 'hub'): any => (secured ? { url, user, passwordFile: join(folder, user), caFile } : { url }),
    async close() {
      await server.kill();
      removeFolder(folder);
    },
  });
}

/** A stretch of network to the broker. While it is cut, nothing gets through and no connection can be made. */
export async function startCable(broker) {
  const sockets = new Set<any>();
  let whole = true;
  const server = createServer((near) => {
    if (!whole) return void near.destroy();
    const far = connect(broker.port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('error', () => {}).on('close', () => to.destroy());
      from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    whole = false;
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: broker.url.replace(/\d+$/, (server.address() as any).port),
    cut,
    mend: () => (whole = true),
    close: () => server.close(cut() as undefined),
  };
}

/** A worker with a home of its own, and the real engines on this model. Call `start` on it. */
export function makeWorker(name: string, settings, model, { args = [], config = {} }: any = {}) {
  const folder = makeTempFolder();
  const home = join(folder, 'home');
  const engines = { claude: engineLaunch('claude', model, folder), codex: engineLaunch('codex', model, folder) };
  mkdirSync(join(home, 'workers', name), { recursive: true });
  writeFileSync(join(home, 'workers', name, 'config.json'), JSON.stringify({ engines, ...config }));
  const projects = join(folder, 'projects');
  mkdirSync(projects);
  const { url, user, passwordFile, caFile } = settings;
  const flags = Object.entries({
    nats: url,
    name,
    root: projects,
    user,
    'password-file': passwordFile,
    'ca-file': caFile,
  });
  const words = [FARHAND, 'worker', ...flags.flatMap(([flag, value]) => (value ? [`--${flag}`, value] : [])), ...args];
  const env = { ...isolatedEnv(folder, 'worker'), FARHAND_HOME: home };
  const worker = program(process.execPath, () => words, { cwd: folder, env }, /is ready/);
  return Object.assign(worker, {
    ...{ name, folder, home, projects, engines },
    workspace: join(home, 'bots/default/workspace'),
    async close() {
      await worker.kill('SIGTERM');
      removeFolder(folder);
    },
  });
}
