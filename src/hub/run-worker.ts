import { FarhandError } from '../core/errors.ts';
import { HUB_MACHINE, MACHINE_NAME } from '../core/machine.ts';
import type { BrokerSettings } from '../engines/remote/broker.ts';
import { Worker } from '../engines/remote/worker.ts';
import { isBrokerUrl } from '../state/config.ts';
import { createLogger } from '../state/log.ts';
import { type HostOptions, openWorkerHost } from './worker-host.ts';

function check({ url }: BrokerSettings, { name, capacity }: HostOptions): void {
  const refuse = (problem: string) => new FarhandError('invalid_input', problem);
  if (!isBrokerUrl(url)) throw refuse('--nats must be like tls://host:4222. A password goes in --password-file.');
  if (!MACHINE_NAME.test(name) || name === HUB_MACHINE)
    throw refuse(`--name takes up to 40 lower-case letters, digits, - and _, and cannot be "${HUB_MACHINE}".`);
  if (!Number.isInteger(capacity) || capacity < 1) throw refuse('--capacity must be a whole number, 1 or more.');
}

/** Runs a worker in the foreground until a signal ends it. It throws if it cannot join, or loses its name. */
export async function runWorker(broker: BrokerSettings, options: HostOptions): Promise<void> {
  check(broker, options);
  const log = createLogger((line) => process.stderr.write(line));
  const host = await openWorkerHost(options, log);
  const worker = new Worker(broker, host);
  const stop = () => worker.stop().then(() => host.close());
  process.on('unhandledRejection', (reason) =>
    log.error('Unhandled failure', { error: reason instanceof Error ? reason.stack : String(reason) }),
  );
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void stop().finally(() => process.exit(0)));
  try {
    await worker.start();
    const engines = host.offer().engines.join(', ') || 'no engine, since none is on its PATH';
    process.stdout.write(`Worker ${options.name} is ready in ${options.home}, and offers ${engines}\n`);
    throw await worker.displaced;
  } finally {
    await stop();
  }
}
