/** What a workflow asks a model to put in its reply, and how that is read back. */

export const LIST_FORMAT = 'Reply with only a JSON array of strings.';
export const VERDICT_FORMAT =
  'Begin your reply with the line "VERDICT: PASS" or "VERDICT: REVISE". After REVISE, list what must change.';

const MAX_LIST_REPLY = 100_000;
const MAX_CANDIDATES = 100;
const STRING_ARRAY = /\[\s*"(?:[^"\\]|\\.)*"(?:\s*,\s*"(?:[^"\\]|\\.)*")*\s*\]/y;

/** The longest JSON array of strings in a reply, be it bare, fenced, inside an object or among prose. */
export function listIn(reply: string): string[] | undefined {
  const text = reply.slice(-MAX_LIST_REPLY);
  let best = { length: 0, items: [] as string[] };
  for (const { index } of [...text.matchAll(/\[\s*"/g)].slice(0, MAX_CANDIDATES)) {
    STRING_ARRAY.lastIndex = index;
    const source = STRING_ARRAY.exec(text)?.[0];
    if (!source || source.length < best.length) continue;
    try {
      best = { length: source.length, items: JSON.parse(source) };
    } catch {
      // It has a bad escape or a raw line break; another candidate may do.
    }
  }
  const items = [...new Set(best.items.map((item) => item.trim()).filter(Boolean))];
  return items.length ? items : undefined;
}

/** Only a plain pass is one: a review with no verdict, or with both, has not approved anything. */
export function passes(review: string): boolean {
  const verdicts = [...review.matchAll(/^[ \t#*_`]{0,12}verdict[ *_`]{0,4}[:：][ *_`]{0,6}([a-z]+)/gim)];
  return verdicts.length > 0 && verdicts.every(([, word = '']) => /^pass(ed)?$/i.test(word));
}
