import { openOfflineBot } from '../hub/offline.ts';
import type { Backend } from '../mcp/backend.ts';
import type { LocalIdentity } from '../mcp/relay.ts';
import { localBackend } from '../tools/backend.ts';

/** Apart from the client, so that a call to a running hub loads none of the registry. */
export const inProcessBackend = (home: string, identity: LocalIdentity): Backend =>
  localBackend(openOfflineBot(home, identity.bot), identity);
