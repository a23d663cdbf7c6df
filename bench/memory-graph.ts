/** A memory in a database of its own, for measuring recall without a hub around it. */
import { join } from 'node:path';
import { Conversations } from '../src/state/conversations.ts';
import { Database } from '../src/state/database.ts';
import { CORE_MIGRATIONS } from '../src/state/schema.ts';
import { Facts } from '../src/tools/memory/graph/facts.ts';
import { Nodes } from '../src/tools/memory/graph/nodes.ts';
import { MIGRATIONS } from '../src/tools/memory/schema.ts';
import { makeTempFolder, removeFolder } from '../test/support/folders.ts';

export function emptyGraph() {
  const folder = makeTempFolder();
  const db = new Database(join(folder, 'state.db'), { core: CORE_MIGRATIONS, memory: MIGRATIONS });
  const conversation = new Conversations(db).at('telegram', { chat: '-1', private: false }).id;
  const id = db.insert('INSERT INTO memory_scopes (conversation) VALUES (?)', conversation);
  const scope = { id, conversation, companion: 0 };
  const [nodes, facts] = [new Nodes(db, scope), new Facts(db, scope)];
  const nodeOf = (name: string) => (name ? (nodes.named(name)[0]?.id ?? nodes.create('concept', name)) : undefined);
  return {
    db,
    scope,
    nodes,
    facts,
    add: (subject: string, object: string, text: string) =>
      facts.add({ subject: nodeOf(subject), object: nodeOf(object), text, role: 'user', valid_at: 0 }),
    close() {
      db.close();
      removeFolder(folder);
    },
  };
}
