/** Recall over 100,000 facts beside recall over 10,000, without the calls to a model. */
import { setImmediate as nextTick } from 'node:timers/promises';
import { rank } from '../src/tools/memory/recall/rank.ts';
import { similarFacts, storeVector } from '../src/tools/memory/recall/vectors.ts';
import { setState } from '../src/tools/memory/scopes.ts';
import type { Row } from './measuring.ts';
import { emptyGraph } from './memory-graph.ts';

const SIZES = [10_000, 100_000];
const PEOPLE = 200;
const DIMENSIONS = 256;
const QUESTIONS = 60;

let seed = 1;
function random(): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

/** As in real text, a few are very common and most are rare. */
const skewed = (range: number) => Math.floor(range ** random()) - 1;
const word = () => `w${skewed(20_000).toString(36)}x`;
const character = () => String.fromCodePoint(0x4e00 + skewed(3000));
const sentence = (length: number) =>
  random() < 0.5 ? Array.from({ length }, word).join(' ') : Array.from({ length: length * 2 }, character).join('');
const vector = () => Array.from({ length: DIMENSIONS }, () => random() - 0.5);

function graphOf(size: number) {
  const graph = emptyGraph();
  const { db, scope, nodes, facts } = graph;
  db.transaction(() => {
    const people = Array.from({ length: PEOPLE }, (_, n) => nodes.speaker(String(n), `Person${n}`));
    const concepts = Array.from({ length: size / 20 }, (_, n) => nodes.create('concept', `Topic${n}`));
    for (let n = 0; n < size; n++) {
      const [person, concept] = [skewed(PEOPLE), skewed(concepts.length)];
      const text = `Person${person} ${sentence(6)} Topic${concept}`;
      const role = n % 3 ? 'user' : 'stranger';
      const { id } = facts.add({ subject: people[person], object: concepts[concept], text, role, valid_at: n });
      storeVector(db, scope, id, vector());
    }
    setState(db, scope, { vectors: { model: 'random', size: DIMENSIONS, upTo: size } });
  });
  return graph;
}

type Graph = ReturnType<typeof graphOf>;
const newQuestion = () => ({
  text: `Person${skewed(PEOPLE)} ${sentence(5)}`,
  speakers: [String(skewed(PEOPLE))],
  vector: vector(),
});

async function recall({ db, scope }: Graph, question: ReturnType<typeof newQuestion>, withVectors: boolean) {
  const similar = withVectors ? await similarFacts(db, scope, question.vector) : undefined;
  if (!rank(db, scope, { ...question, similar, withStrangers: true, limit: 5 }).length)
    throw new Error('Recall found nothing.');
}

const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

/** The longest that other work has to wait during a graph's first recall, which loads its signatures. */
async function longestStall(graph: Graph): Promise<number> {
  let [longest, done] = [0, false];
  let before = cpuMs();
  const recalling = recall(graph, newQuestion(), true).finally(() => {
    done = true;
  });
  while (!done) {
    await nextTick();
    longest = Math.max(longest, cpuMs() - before);
    before = cpuMs();
  }
  await recalling;
  return longest;
}

export async function measure(): Promise<Row[]> {
  const graphs = SIZES.map(graphOf);
  const questions = Array.from({ length: QUESTIONS }, newQuestion);
  for (const graph of graphs) for (const question of questions) await recall(graph, question, false);
  const stalls = [await longestStall(graphs[0]), await longestStall(graphs[1])];
  const against = 'the same over 10,000';
  const results: Row[] = [];
  for (const withVectors of [false, true]) {
    const best = [Infinity, Infinity];
    for (let round = 0; round < 3; round++) {
      for (const [i, graph] of graphs.entries()) {
        const start = cpuMs();
        for (const question of questions) await recall(graph, question, withVectors);
        best[i] = Math.min(best[i], (cpuMs() - start) / QUESTIONS);
      }
    }
    const name = `recall over 100,000 facts${withVectors ? ', with vectors' : ''}`;
    results.push({ name, value: best[1], unit: 'ms of CPU', against, base: best[0], target: 3 });
  }
  for (const graph of graphs) graph.close();
  return [
    ...results,
    {
      name: 'longest stall in a first recall over 100,000 facts',
      value: stalls[1],
      unit: 'ms of CPU',
      against,
      base: stalls[0],
    },
  ];
}
