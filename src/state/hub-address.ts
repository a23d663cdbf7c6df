import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** How the CLI finds the running hub. `key` carries the operator's rights, and is new at each start. */
export interface HubAddress {
  pid: number;
  port: number;
  key: string;
}

const addressFile = (home: string) => join(home, 'hub.json');

export function writeHubAddress(home: string, address: HubAddress): void {
  writeFileSync(`${addressFile(home)}.tmp`, JSON.stringify(address), { mode: 0o600 });
  renameSync(`${addressFile(home)}.tmp`, addressFile(home));
}

export const removeHubAddress = (home: string): void => rmSync(addressFile(home), { force: true });

/** Undefined if there is no such file, or if a hub that has died left it. */
export function readHubAddress(home: string): HubAddress | undefined {
  try {
    const address: HubAddress = JSON.parse(readFileSync(addressFile(home), 'utf8'));
    process.kill(address.pid, 0);
    return address;
  } catch {
    return undefined;
  }
}
