/** How often the fact that answers a question is among the first five. No model and no vectors take part. */
import { rank } from '../src/tools/memory/recall/rank.ts';
import type { Row } from './measuring.ts';
import { emptyGraph } from './memory-graph.ts';
import { chinese, english, type QuestionSet } from './memory-questions.ts';

const spaced = (text: string) => text.replace(/\p{sc=Han}/gu, ' $& ');

/** Any of the question's words, or in Chinese any of its pairs of characters, ranked by BM25. */
function plainQuery(question: string): string {
  const pairs = [...question.matchAll(/(?=(\p{sc=Han}{2}))/gu)].map(([, pair]) => spaced(pair));
  return [...(question.match(/[a-z\d]+/gi) ?? []), ...pairs].map((phrase) => `"${phrase}"`).join(' OR ');
}

export function hitRates(language: string, { people, facts, questions, noise }: QuestionSet): Row {
  const { db, scope, nodes, add, close } = emptyGraph();
  const ids = db.transaction(() => {
    for (const [name, ...aliases] of people) {
      const node = nodes.speaker(name, name);
      for (const alias of aliases) nodes.addAlias(node, alias);
    }
    const answers = new Map(facts.map(([id, subject, object, text]) => [id, add(subject, object, text).id]));
    // The small talk is newer, so that no answer wins by being recent.
    for (const sentence of noise.sentences)
      for (const topic of noise.topics) for (const [name] of people) add(name, topic, sentence(name, topic));
    db.sqlite.exec("CREATE VIRTUAL TABLE plain USING fts5(text, tokenize = 'porter unicode61')");
    for (const { id, text } of db.all<{ id: number; text: string }>('SELECT id, text FROM memory_facts'))
      db.run('INSERT INTO plain (rowid, text) VALUES (?, ?)', BigInt(id), spaced(text));
    return answers;
  });
  const percent = (search: (asker: string, text: string) => { id: number }[]) =>
    (100 *
      questions.filter(([asker, text, answer]) => search(asker, text).some(({ id }) => id === ids.get(answer)))
        .length) /
    questions.length;
  const value = percent((asker, text) => rank(db, scope, { text, speakers: [asker], withStrangers: true, limit: 5 }));
  const base = percent((_asker, text) =>
    db.all('SELECT rowid AS id FROM plain(?) ORDER BY rank LIMIT 5', plainQuery(text)),
  );
  close();
  const name = `recall's hit rate at 5 on ${questions.length} model-labelled ${language} questions`;
  return { name, value, unit: '%', against: 'plain full-text search', base };
}

export async function measure(): Promise<Row[]> {
  return [hitRates('English', english), hitRates('Chinese', chinese)];
}
