/** What happens to the hub while people talk. One fault at a time, each at a random moment. */
import { setTimeout as sleep } from 'node:timers/promises';
import { kill, withDescendants } from './processes.ts';
import { seeded } from './random.ts';

const HOUR = 3_600_000;

export function faultsOf(run) {
  const { hub, stage } = run;
  const random = seeded(run.seed, 'faults');

  /** The episodes that were under way during a fault. */
  const exposed = [];

  async function restart(signal: string) {
    await hub.end(signal);
    const left = hub.offspring();
    await sleep(random.between(0, 500));
    stage.excuseWaits();
    hub.start();
    if (signal === 'SIGKILL' && random.chance(0.2)) {
      await sleep(random.between(100, 1200));
      run.tally('hub killed again while starting');
      return restart(signal);
    }
    await run.started();
    await run.expectGone(left, `a restart by ${signal}`);
  }

  const faults = {
    'hub killed': () => restart('SIGKILL'),
    'hub shut down': () => restart('SIGTERM'),
    async 'engine killed'() {
      const engines = () => hub.offspring().filter(hub.isEngine);
      await run.patiently(() => engines().length || !run.wantsMore(), 200);
      const engine = random.pick(engines());
      const tree = engine && withDescendants(hub.offspring(), [engine]);
      if (!engine || !kill(engine)) return false;
      await run.expectGone(tree, 'the death of its engine');
    },
    async 'disk full'() {
      await hub.setDiskFull(true);
      await sleep(random.pick([300, 1000, 2000, 5000]));
      await hub.setDiskFull(false);
    },
    'clock jump': () => hub.setClock(random.pick([0, 1, -1, 1, -1]) * random.between(60_000, 6 * HOUR)),
    'connections cut': () => stage.cutConnections(random.chance(0.5)),
  };

  return {
    random,
    async inflict(name: string) {
      // A restart would free a turn that an earlier fault has left hanging, and so hide it.
      if (name.startsWith('hub')) await Promise.all(exposed.splice(0));
      await sleep(random.between(0, 400));
      run.note(`fault: ${name}`);
      if ((await faults[name]()) !== false) run.tally(name);
      if (!name.startsWith('hub')) exposed.push(...run.people.map(({ busy }) => busy));
    },
  };
}
