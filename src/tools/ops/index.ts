import type { Capability } from '../capability.ts';
import { opsTools } from './tools.ts';

export const operating: Capability = {
  name: 'ops',
  tools: opsTools,
  migrations: [
    `CREATE INDEX events_by_conversation_and_type ON events (conversation, type, id);
    CREATE INDEX conversations_by_activity ON conversations (active_at) WHERE anchor IS NULL;`,
  ],
};
