import { stemmer } from 'stemmer';

/** Scripts that are written without spaces, or whose words carry their particles. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}ー';
const UNIT = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, 'gu');
const LONGEST_NAME = { words: 4, characters: 10 };

const STOP_WORDS = new Set(
  `a about am an and any are as at be been but by can could did do does for from had has have he her him his how i if in
   is it its me my not of on or our s she should so t that the their them there they this to us was we were what when
   where which who whom whose why will with would you your
   的 了 是 在 吗 呢 吧 啊 呀 和 与 我 你 他 她 它 们 这 那 哪 谁 什 么 怎 个 有 也 都 就 对 把 被 什么 怎么 我们 你们 哪里 哪个 我的`.split(
    /\s+/,
  ),
);

const fold = (text: string) =>
  text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC')
    .toLowerCase();

/** Porter's rules make "deploi" of "deploy" and "deploy" of "deployment". */
const stem = (word: string) => stemmer(word).replace(/y$/, 'i');

/** Words, and single characters where there are no spaces. `run` is the same for characters that stand together. */
function unitsOf(text: string): { unit: string; run?: number }[] {
  return [...fold(text).matchAll(UNIT)].flatMap(([word, unspaced], run) =>
    unspaced ? [...unspaced].map((unit) => ({ unit, run })) : [{ unit: word }],
  );
}

/** What the index holds of a text, with weights: stemmed words, pairs of characters, and single characters at less. */
export function termsOf(text: string): Map<string, number> {
  const terms = new Map<string, number>();
  const units = unitsOf(text);
  for (const [i, { unit, run }] of units.entries()) {
    if (!STOP_WORDS.has(unit)) terms.set(run === undefined ? stem(unit) : unit, run === undefined ? 1 : 0.35);
    const next = units[i + 1];
    if (run === undefined || next?.run !== run || STOP_WORDS.has(unit + next.unit)) continue;
    terms.set(unit + next.unit, STOP_WORDS.has(unit) || STOP_WORDS.has(next.unit) ? 0.2 : 0.6);
  }
  return terms;
}

/** The form in which names are compared. Signs that tell names apart, as in C++ and C#, count. */
export function aliasOf(name: string): string {
  const words = unitsOf(name).map(({ unit }) => unit);
  return words.length ? words.join(' ') + (/[+#]+$/.exec(name.slice(-4))?.[0] ?? '') : fold(name).trim();
}

/** Every stretch of a text that could be a name, in the form of `aliasOf`. */
export function possibleAliases(text: string): string[] {
  const units = unitsOf(text);
  const found = new Set<string>();
  for (const [start, { run }] of units.entries()) {
    let alias = '';
    for (const { unit } of units.slice(start, start + LONGEST_NAME[run === undefined ? 'words' : 'characters'])) {
      alias += alias ? ` ${unit}` : unit;
      if (!STOP_WORDS.has(alias)) found.add(alias);
    }
  }
  return [...found];
}

/** Sentences that differ only in case, spacing or a final stop are the same. */
export const sentenceKey = (text: string): string =>
  fold(text)
    .replace(/\s+/g, ' ')
    .replace(/[.。!] ?$/, '')
    .trim();
