import { randomUUID } from 'node:crypto';
import { Kvm } from '@nats-io/kv';
import { FarhandError } from '../../core/errors.ts';
import { VERSION } from '../../core/version.ts';
import type { Broker } from './broker.ts';
import { PRESENCE_BUCKET, PRESENCE_TTL_MS, PROTOCOL, type Presence } from './protocol.ts';

export type Offer = Pick<Presence, 'identity' | 'engines' | 'capacity' | 'home' | 'roots'>;

/** A worker's entry in the key-value store: what it offers, that it is alive, and its claim to its name. */
export class Beacon {
  private readonly boot = randomUUID();
  private claimed = false;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly broker: Broker,
    private readonly name: string,
    private readonly offer: () => Offer,
  ) {}

  /** Throws `conflict` if another worker has the name. Beats go out in the order of the calls. */
  beat(state: Presence['state']): Promise<void> {
    const beating = this.last.then(() => this.write(state));
    this.last = beating.catch(() => {});
    return beating;
  }

  private async write(state: Presence['state']): Promise<void> {
    const { client } = await this.broker.connection;
    const bucket = await new Kvm(client).open(PRESENCE_BUCKET, { allow_direct: true });
    const offer = this.offer();
    const entry = await bucket.get(this.name);
    const holder = entry?.operation === 'PUT' ? entry.json<Partial<Presence>>() : undefined;
    // The folder's lock shows that an earlier start from it has ended.
    const successor = !this.claimed && holder?.identity === offer.identity;
    if (holder && holder.boot !== this.boot && holder.state !== 'left' && !successor) {
      const advice = `Pick another --name. A dead worker's name is free after ${PRESENCE_TTL_MS / 1000} seconds.`;
      throw new FarhandError('conflict', `Another worker is called ${this.name}. ${advice}`);
    }
    const presence: Presence = { ...offer, protocol: PROTOCOL, version: VERSION, boot: this.boot, state };
    await bucket.put(this.name, JSON.stringify(presence), { previousSeq: entry?.revision ?? 0 });
    this.claimed = true;
  }
}
