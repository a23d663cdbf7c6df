import type { Database } from '../../../state/database.ts';
import { type Fact, Facts } from '../graph/facts.ts';
import { Nodes } from '../graph/nodes.ts';
import { nodeTerm, Shelves } from '../graph/search-index.ts';
import { termsOf } from '../graph/words.ts';
import type { Scope } from '../scopes.ts';

/** Every step reads a bounded number of rows, so the cost hardly depends on the size of the graph. */
const LIMITS = {
  query: 2000,
  terms: 32,
  names: 8,
  perTerm: 64,
  paired: 3,
  partners: 2,
  perPair: 16,
  scored: 240,
  bridges: 4,
  compared: 60,
};
const WEIGHTS = { named: 1, self: 0.9, speaker: 0.3, bridge: 0.6, meaning: 8, repetition: 0.6 };
/** A fact that scores less than this share of the best one is not relevant. */
const CUT_OFF = 0.25;
const FIRST_PERSON = /\b(i|me|my|mine)\b|我(?!们)/i;

export interface Question {
  text: string;
  /** The accounts of the people who are speaking. */
  speakers: string[];
  withStrangers: boolean;
  limit: number;
  /** Only facts of the people and concepts that are named or speaking. */
  shallow?: boolean;
  /** Facts with a similar meaning, each with a strength from 0 to 1. */
  similar?: Map<number, number>;
}

interface Clue {
  term: string;
  /** Greater for a rarer term. */
  weight: number;
  facts: number[];
  /** More facts have it than were read. */
  common: boolean;
}

const isNode = (term: string) => term.startsWith('#');
const best = (scores: Map<number, number>, limit: number) =>
  [...scores].sort(([a, first], [b, second]) => second - first || b - a).slice(0, limit);

function wantedTerms(nodes: Nodes, { text, speakers, shallow }: Question): Map<string, number> {
  const query = text.slice(-LIMITS.query);
  const named = nodes.mentionedIn(query, LIMITS.names);
  const words = shallow ? [] : [...termsOf(query)].reverse().sort(([, a], [, b]) => b - a);
  const wanted = new Map(words.slice(0, LIMITS.terms));
  for (const node of speakers.slice(0, LIMITS.names).flatMap((account) => nodes.ofAccount(account) ?? []))
    wanted.set(nodeTerm(node.id), FIRST_PERSON.test(query) ? WEIGHTS.self : WEIGHTS.speaker);
  for (const node of named) {
    wanted.set(nodeTerm(node.id), WEIGHTS.named);
    // The node stands for its name, which would otherwise count twice.
    for (const term of termsOf(node.name).keys()) if (wanted.has(term)) wanted.set(term, (wanted.get(term) ?? 0) / 4);
  }
  return wanted;
}

function clueOf(shelves: Shelves, term: string, emphasis: number, total: number): Clue {
  const lists = shelves.newest([term], LIMITS.perTerm);
  // How far back a full list reaches tells how often the term occurs.
  const occurrences = lists.reduce(
    (sum, list) =>
      sum + (list.length < LIMITS.perTerm ? list.length : (list.length * total) / (total - (list.at(-1) ?? 0) + 1)),
    0,
  );
  const weight = emphasis * Math.log(1 + (total + 1) / (occurrences + 0.5));
  return { term, weight, facts: lists.flat(), common: lists.some((list) => list.length === LIMITS.perTerm) };
}

/** An old fact may be in none of the lists of its common terms, and yet be the only one that has two of them. */
function sharedWith(shelves: Shelves, clue: Clue, others: Clue[]): number[] {
  const partners = clue.common ? others.filter(({ common }) => common).slice(0, LIMITS.partners) : [];
  return partners.flatMap(({ term }) => shelves.newest([clue.term, term], LIMITS.perPair).flat());
}

/** The facts that the most and the rarest clues lead to. */
function likeliest(clues: Clue[], limit: number): number[] {
  const sums = new Map<number, number>();
  for (const { facts, weight } of clues) for (const id of facts) sums.set(id, (sums.get(id) ?? 0) + weight);
  return best(sums, limit).map(([id]) => id);
}

const scoreOf = (terms: Set<string>, clues: Clue[]) =>
  clues.reduce((sum, { term, weight }) => sum + (terms.has(term) ? weight : 0), 0);

/** As in BM25, a match counts for more in a short fact than in a long one. */
function brevityIn(facts: Set<string>[]): (terms: Set<string>) => number {
  const mean = facts.reduce((sum, { size }) => sum + size, 0) / facts.length;
  return ({ size }) => 1 / (0.7 + 0.3 * Math.min(size / mean, 3));
}

/** The best facts, of which one that mostly repeats a better one counts for less. What was asked for is no repetition. */
function varied(
  ranked: [number, number][],
  termsById: Map<number, Set<string>>,
  clues: Clue[],
  limit: number,
): number[] {
  const asked = new Set(clues.map(({ term }) => term));
  const left = ranked.map(([id, score]) => {
    const news = [...(termsById.get(id) ?? [])].filter((term) => !asked.has(term));
    return { id, score, worth: score, news };
  });
  const picked: number[] = [];
  while (picked.length < limit) {
    const next = left.sort((a, b) => b.worth - a.worth || b.id - a.id).shift();
    if (!next) break;
    picked.push(next.id);
    const told = new Set(next.news);
    for (const fact of left) {
      const repeated = fact.news.filter((term) => told.has(term)).length / (fact.news.length || 1);
      fact.worth = Math.min(fact.worth, fact.score * (1 - WEIGHTS.repetition * repeated));
    }
  }
  return picked;
}

/** The valid facts of one scope that bear on a question, the most relevant first. It calls no model. */
export function rank(db: Database, scope: Scope, question: Question): Fact[] {
  const { similar = new Map<number, number>() } = question;
  const shelves = new Shelves(db, scope, question.withStrangers);
  const total = db.get<{ id: number | null }>('SELECT max(id) AS id FROM memory_facts WHERE scope = ?', scope.id)?.id;
  if (!total) return [];
  const clues = [...wantedTerms(new Nodes(db, scope), question)]
    .map(([term, emphasis]) => clueOf(shelves, term, emphasis, total))
    .filter(({ facts }) => facts.length)
    .sort((a, b) => b.weight - a.weight);

  // People are in many facts, so each is tried with the rarest words.
  const leading = [...clues.filter(({ term }) => isNode(term)), ...clues.filter(({ term }) => !isNode(term))];
  const paired = leading
    .filter(({ common }) => common)
    .slice(0, LIMITS.paired)
    .flatMap((clue, i, done) =>
      sharedWith(
        shelves,
        clue,
        clues.filter((other) => !done.slice(0, i + 1).includes(other)),
      ),
    );
  const candidates = [...likeliest(clues, LIMITS.scored), ...paired, ...similar.keys()];
  const termsById = shelves.termsOf([...new Set(candidates)]);
  const scores = new Map<number, number>();
  const brevity = brevityIn([...termsById.values()]);
  for (const [id, terms] of termsById)
    scores.set(id, scoreOf(terms, clues) * brevity(terms) + WEIGHTS.meaning * (similar.get(id) ?? 0));

  // The second hop: a good fact leads to a further node, whose facts may answer the rest of the question.
  const visited = new Set(clues.map(({ term }) => term));
  for (const [id, score] of question.shallow ? [] : best(scores, LIMITS.bridges)) {
    const terms = termsById.get(id) ?? new Set<string>();
    const open = clues.filter(({ term }) => !terms.has(term));
    for (const term of [...terms].filter((each) => isNode(each) && !visited.has(each))) {
      visited.add(term);
      const hop = clueOf(shelves, term, 0, total);
      const shared = open.flatMap(({ facts }) => facts.filter((each) => hop.facts.includes(each)));
      const next = [...hop.facts.slice(0, LIMITS.perPair), ...shared, ...sharedWith(shelves, hop, open)];
      for (const [other, its] of shelves.termsOf([...new Set(next)])) {
        termsById.set(other, its);
        const own = scoreOf(its, open) * brevity(its);
        const inherited = score * WEIGHTS.bridge * (own ? 1 : 0.5);
        scores.set(other, Math.max(scores.get(other) ?? 0, inherited + own));
      }
    }
  }

  const facts = new Facts(db, scope);
  const top = best(scores, LIMITS.compared);
  const relevant = top.filter(([, score]) => score >= CUT_OFF * (top[0]?.[1] ?? 0));
  return varied(relevant, termsById, clues, question.limit).flatMap((id) => facts.byId(id) ?? []);
}
