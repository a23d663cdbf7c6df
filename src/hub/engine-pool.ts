import { join } from 'node:path';
import type { EnginePorts } from '../core/engine.ts';
import type { Logger } from '../core/ports.ts';
import type { HubConfig } from '../state/config.ts';
import { Database } from '../state/database.ts';
import { keyValueStore } from '../state/key-value.ts';
import { HUB_MIGRATIONS } from '../state/schema.ts';
import { EnginePool, type PoolOptions } from '../turns/sessions/pool.ts';
import { Slots } from '../turns/slots.ts';
import { ENGINES } from './parts.ts';

export const openHubDatabase = (home: string): Database => new Database(join(home, 'hub.db'), { hub: HUB_MIGRATIONS });

export const enginePorts = (home: string, db: Database, log: Logger): EnginePorts => ({
  store: keyValueStore(db, 'engines'),
  folder: join(home, 'engines'),
  log,
});

export function createEnginePool(config: HubConfig, access: Pick<PoolOptions, 'ports' | 'mcpUrl'>): EnginePool {
  const { nats } = config;
  const fleet =
    nats && (async () => new (await import('../engines/remote/fleet.ts')).WorkerFleet(nats, await access.ports()));
  return new EnginePool({ catalog: ENGINES, limits: config, slots: new Slots(config.maxTurns), fleet, ...access });
}
