import { excerpt } from '../../../core/markdown-text.ts';
import type { Database } from '../../../state/database.ts';
import { Facts, RANK } from '../graph/facts.ts';
import { Nodes } from '../graph/nodes.ts';
import { aliasOf } from '../graph/words.ts';
import { speakersOf } from '../models/transcript.ts';
import type { Scope } from '../scopes.ts';
import { isByStranger, type Reading } from './extract.ts';

const MAX_FACTS = 200;
const MAX_ALIASES = 8;
const MAX_FACT_LENGTH = 1000;

/** Turns the model's names into nodes. A name that two people share, of whom not just one is speaking, names neither. */
function resolver(nodes: Nodes, { lines, entities }: Reading) {
  const members = new Set(lines.filter(({ role }) => role !== 'stranger').map(({ account }) => account));
  const speakers = new Map(
    [...speakersOf(lines).values()].map(({ ref, account, name }) => [
      ref,
      nodes.speaker(account, name, !members.has(account)),
    ]),
  );
  const declared = new Map(entities.map((entity) => [aliasOf(entity.name), entity]));

  function find(name: string): number | undefined {
    const alias = aliasOf(name);
    if (!alias || /^p\d+$/.test(alias)) return speakers.get(alias);
    const kind = declared.get(alias)?.kind;
    const named = nodes.named(name).filter((node) => !kind || node.kind === kind);
    if (!named.length) return nodes.create(kind ?? 'concept', name);
    const likely = named.length > 1 ? named.filter(({ id }) => [...speakers.values()].includes(id)) : named;
    return likely.length === 1 ? likely[0]?.id : undefined;
  }

  // First, so that a fact may use a nickname that the same batch brings.
  for (const { name, aliases } of entities.slice(0, MAX_FACTS).filter((entity) => entity.aliases.length)) {
    const node = find(name);
    if (node) for (const alias of aliases.slice(0, MAX_ALIASES)) nodes.addAlias(node, alias);
  }
  return find;
}

/** Writes a reading into the graph, inside the caller's transaction. Returns how many of its facts were usable. */
export function writeReading(db: Database, scope: Scope, reading: Reading): number {
  const nodes = new Nodes(db, scope);
  const facts = new Facts(db, scope);
  const nodeOf = resolver(nodes, reading);
  let written = 0;
  for (const found of reading.facts.slice(0, MAX_FACTS)) {
    const sources = reading.lines.filter(({ id, kind }) => kind === 'message' && found.sources.includes(id));
    const origin = reading.strangers
      ? sources.find(isByStranger)
      : (sources.find(({ role }) => role === 'user') ?? sources[0]);
    if (!origin?.account || !found.text.trim()) continue;
    const at = Math.max(...sources.map((line) => line.at));
    const fact = facts.add({
      subject: nodeOf(found.subject),
      predicate: aliasOf(excerpt(found.predicate)).replaceAll(' ', '_') || undefined,
      object: nodeOf(found.object),
      text: excerpt(found.text, MAX_FACT_LENGTH),
      role: origin.role,
      author: origin.account,
      sources: sources.map(({ id }) => id),
      valid_at: at,
    });
    written++;
    if (fact.invalid_at !== null) continue;

    const self = nodes.ofAccount(origin.account)?.id;
    const named = found.replaces.flatMap((id) => (id !== fact.id && reading.known.get(id)) || []);
    for (const rival of [...named, ...(found.exclusive ? facts.rivalsOf(fact) : [])]) {
      // People may correct what is said about themselves, and otherwise only what no higher role said.
      const mayReplace = RANK[origin.role] >= RANK[rival.role] || rival.subject === self;
      if (rival.valid_at <= at && mayReplace) facts.retire(rival, { ...fact, valid_at: at });
      // Old lines, as in a replay, do not overturn newer ones.
      else if (rival.valid_at > at && RANK[rival.role] >= RANK[fact.role]) facts.retire(fact, rival);
    }
  }
  return written;
}
