import { setImmediate as breathe } from 'node:timers/promises';
import type { Database } from '../../../state/database.ts';
import { type Scope, setState, stateOf } from '../scopes.ts';

/**
 * Search by meaning. Each vector has a signature of 256 bits, and near vectors have near signatures. All signatures
 * are compared, in memory, and only the nearest few vectors are read.
 */

const WORDS = 8;
const SLICE = 1000;
const COMPARED = 96;
const KEPT = 16;
/** Below this cosine two texts have nothing to do with each other, whatever the model. */
const MIN_SIMILARITY = 0.2;

interface Slice {
  facts: Int32Array;
  signatures: Int32Array;
}

interface Loaded {
  /** The ids of the first and the last row that were read. */
  first: number;
  last: number;
  slices: Slice[];
}

const loaded = new WeakMap<Database, Map<number, Loaded>>();

function scramble(seed: number): number {
  const mixed = Math.imul(seed ^ (seed >>> 15), 0x85ebca6b);
  const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return again ^ (again >>> 16);
}

/** Each bit tells on which side of a fixed, sparse random plane the vector lies. */
function signatureOf(vector: number[]): Int32Array {
  const signature = new Int32Array(WORDS);
  for (let bit = 0; bit < WORDS * 32; bit++) {
    let side = 0;
    for (let step = 1; step <= 32; step++) {
      const random = scramble(Math.imul(bit * 32 + step, 0x9e3779b9));
      side += (vector[(random >>> 1) % vector.length] ?? 0) * (random & 1 ? 1 : -1);
    }
    if (side > 0) signature[bit >> 5] = (signature[bit >> 5] ?? 0) | (1 << bit);
  }
  return signature;
}

function bitsIn(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** One byte for each number is enough, since a cosine does not depend on scale. */
function pack(vector: number[]): Buffer {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Buffer.from(Int8Array.from(vector, (value) => Math.round((value / largest) * 127)).buffer);
}

function cosine(query: number[], packed: Buffer): number {
  let [product, own, other] = [0, 0, 0];
  for (let i = 0; i < query.length; i++) {
    const a = query[i] ?? 0;
    const b = ((packed[i] ?? 0) << 24) >> 24;
    product += a * b;
    own += a * a;
    other += b * b;
  }
  return product / (Math.sqrt(own * other) || 1);
}

export function dropVectors(db: Database, scope: Scope): void {
  db.transaction(() => {
    db.run('DELETE FROM memory_vectors WHERE scope = ?', scope.id);
    setState(db, scope, { vectors: undefined });
  });
}

/** A fact that was erased while its vector was being made gets none. */
export function storeVector(db: Database, scope: Scope, fact: number, vector: number[]): void {
  db.run(
    'INSERT OR IGNORE INTO memory_vectors (scope, fact, signature, vector) SELECT scope, id, ?, ? FROM memory_facts WHERE id = ? AND scope = ?',
    Buffer.from(signatureOf(vector).buffer),
    pack(vector),
    fact,
    scope.id,
  );
}

/** Reads the signatures that are new since the last search, a slice at a time so that nobody else waits. */
async function slicesOf(db: Database, scope: Scope): Promise<Slice[]> {
  const byScope = loaded.get(db) ?? new Map<number, Loaded>();
  loaded.set(db, byScope);
  const known = byScope.get(scope.id);
  // If the first row is gone, the vectors have been made anew.
  const holds = known && db.get('SELECT 1 FROM memory_vectors WHERE id = ?', known.first);
  const cache = holds ? known : { first: 0, last: 0, slices: [] };
  byScope.set(scope.id, cache);
  for (;;) {
    const rows = db.all<{ id: number; fact: number; signature: Buffer }>(
      'SELECT id, fact, signature FROM memory_vectors WHERE id > ? AND scope = ? ORDER BY id LIMIT ?',
      cache.last,
      scope.id,
      SLICE,
    );
    if (!rows.length) return cache.slices;
    cache.first ||= rows[0]?.id ?? 0;
    cache.last = rows.at(-1)?.id ?? 0;
    const bytes = new Uint8Array(Buffer.concat(rows.map(({ signature }) => signature)));
    cache.slices.push({ facts: Int32Array.from(rows, ({ fact }) => fact), signatures: new Int32Array(bytes.buffer) });
    await breathe();
  }
}

function nearest(slices: Slice[], query: Int32Array): number[] {
  let near: { fact: number; distance: number }[] = [];
  let worst = WORDS * 32;
  const trim = () => {
    near = near.sort((a, b) => a.distance - b.distance).slice(0, COMPARED);
    worst = near[COMPARED - 1]?.distance ?? worst;
  };
  for (const { facts, signatures } of slices) {
    for (let row = 0; row < facts.length; row++) {
      let distance = 0;
      for (let word = 0; word < WORDS; word++)
        distance += bitsIn((signatures[row * WORDS + word] as number) ^ (query[word] as number));
      if (distance < worst && near.push({ fact: facts[row] as number, distance }) > COMPARED * 2) trim();
    }
  }
  trim();
  return near.map(({ fact }) => fact);
}

/** The valid facts nearest to a vector. A fact's strength is how far it stands out from the others that were compared. */
export async function similarFacts(db: Database, scope: Scope, query: number[]): Promise<Map<number, number>> {
  if (stateOf(db, scope).vectors?.size !== query.length) return new Map();
  const near = nearest(await slicesOf(db, scope), signatureOf(query));
  const ranked = db
    .all<{ fact: number; vector: Buffer }>(
      `SELECT fact, vector FROM json_each(?) CROSS JOIN memory_vectors ON fact = value
       CROSS JOIN memory_facts f ON f.id = fact WHERE invalid_at IS NULL`,
      JSON.stringify(near),
    )
    .map(({ fact, vector }) => ({ fact, similarity: cosine(query, vector) }))
    .sort((a, b) => b.similarity - a.similarity);
  const floor = Math.max(MIN_SIMILARITY, ranked[KEPT]?.similarity ?? 0);
  const kept = ranked.slice(0, KEPT).filter(({ similarity }) => similarity > floor);
  const span = Math.max(0.1, (kept[0]?.similarity ?? 0) - floor);
  return new Map(kept.map(({ fact, similarity }) => [fact, (similarity - floor) / span]));
}
