import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { ROOT } from '../support/folders.ts';
import { processesIn } from './processes.ts';

/** The hub under test, and what can be done to it from outside. */
export class HubProcess {
  /** It has said that it runs, and has not ended. */
  up = false;
  startedAt = 0;
  lives = 0;
  clockOffset = 0;
  latestOffset = 0;
  /** How often it ended without being asked to. */
  crashes = 0;
  private child;
  /** Codex works outside the folder, so it can be found only while its parent lives. */
  private known = [];
  private asked = false;
  private onVitals?: (vitals) => void;

  constructor(
    private readonly home: { folder: string; env: object },
    private readonly program: string,
    private readonly onLine: (line: string) => void,
  ) {
    this.writeClock(0);
  }

  start() {
    const env = {
      ...this.home.env,
      NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, 'test/soak/preload.cjs'))}`,
      SOAK_CLOCK: join(this.home.folder, 'clock'),
    };
    const child = spawn(process.execPath, ['--expose-gc', this.program, 'serve'], { env, cwd: this.home.folder });
    Object.assign(this, { child, asked: false, startedAt: Date.now(), lives: this.lives + 1 });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (line.startsWith('farhand is running')) this.up = child === this.child && !this.asked;
        else if (line.startsWith('{"vitals"')) this.onVitals?.(JSON.parse(line).vitals);
        else this.onLine(line);
      });
    }
    child.once('exit', () => {
      this.up = false;
      this.onVitals?.(undefined);
      if (this.asked) return;
      // As a supervisor would.
      this.crashes++;
      this.start();
    });
  }

  async end(signal: string) {
    this.offspring();
    Object.assign(this, { asked: true, up: false });
    if (this.child.kill(signal)) await once(this.child, 'exit');
  }

  /** Everything that this hub or an earlier one started. */
  offspring() {
    this.known = processesIn(this.home.folder, this.known);
    return this.known.filter(({ pid }) => pid !== this.child.pid);
  }

  isEngine = ({ parent }) => parent === this.child.pid;

  vitals() {
    if (!this.up) return undefined;
    this.child.kill('SIGUSR2');
    return new Promise<any>((resolve) => {
      this.onVitals = resolve;
    });
  }

  async setClock(offset: number) {
    this.writeClock(offset);
    await this.vitals();
  }

  /** While it is full, each of the hub's writes to a file fails. The machine's disk is not touched. */
  async setDiskFull(full: boolean) {
    const limit = (pid) => promisify(execFile)('prlimit', [`--pid=${pid}`, `--fsize=${full ? 0 : 'unlimited'}:`]);
    await limit(this.child.pid);
    // An engine that started meanwhile has inherited the limit.
    if (!full) await Promise.allSettled(this.offspring().map(({ pid }) => limit(pid)));
  }

  private writeClock(offset: number) {
    const file = join(this.home.folder, 'clock');
    writeFileSync(`${file}.new`, String(offset));
    renameSync(`${file}.new`, file);
    this.clockOffset = offset;
    this.latestOffset = Math.max(this.latestOffset, offset);
  }
}
