/** Reads a message as Discord's clients do: the first rule that matches at each position wins. */

const INLINE: [RegExp, (match: RegExpExecArray, read: (text: string) => string) => string][] = [
  [/\\([^0-9A-Za-z\s])/y, (match) => match[1]],
  [/(`+)([\s\S]*?[^`])\1(?!`)/y, (match) => (match[1].length > 1 ? match[2].replace(/^ | $/g, '') : match[2])],
  // Escapes do not work inside a link's label.
  [/\[([^\]\n]+)\]\(<?https?:\/\/[^\s>]+>?\)/y, (match) => match[1]],
  [/<(https?:\/\/[^\s>]+)>/y, (match) => match[1]],
  [/https?:\/\/[^\s<]+[^<.,:;"')\]\s]/y, (match) => match[0]],
  [/<@!?\d+>/y, () => '@someone'],
  [/\*\*\*((?:\\[\s\S]|[^\\])+?)\*\*\*(?!\*)/y, (match, read) => read(match[1])],
  [/\*\*((?:\\[\s\S]|[^\\])+?)\*\*(?!\*)/y, (match, read) => read(match[1])],
  [/__((?:\\[\s\S]|[^\\])+?)__(?!_)/y, (match, read) => read(match[1])],
  [/\*(?=\S)((?:\\[\s\S]|[^*\\])+?)(?<!\s)\*(?!\*)/y, (match, read) => read(match[1])],
  [/_((?:\\[\s\S]|[^\\_])+?)_\b/y, (match, read) => read(match[1])],
  [/~~((?:\\[\s\S]|[^\\])+?)~~/y, (match, read) => read(match[1])],
  [/\|\|([\s\S]+?)\|\|/y, () => '(spoiler)'],
];
const CODE_BLOCK = /```(?:([\w+#.-]+?)\n)?\n*([^\n][\s\S]*?)\n*```/y;
const LINE_START = /(?:> )?(?:#{1,3} +|-# +|( *)[-*] +)?/y;

const matchAt = (pattern: RegExp, text: string, index: number) => {
  pattern.lastIndex = index;
  return pattern.exec(text);
};

export function readMarkup(content: string): { text: string; code: string[] } {
  const code: string[] = [];
  const read = (source: string, top = false) => {
    let text = '';
    for (let at = 0; at < source.length; ) {
      if (top && (at === 0 || source[at - 1] === '\n')) {
        const [marks, indent] = matchAt(LINE_START, source, at);
        if (indent !== undefined) text += `${indent}• `;
        at += marks.length;
      }
      const block = matchAt(CODE_BLOCK, source, at);
      if (block) code.push(block[2].replaceAll('\u200b', ''));
      const rule = block ? undefined : INLINE.find(([pattern]) => matchAt(pattern, source, at));
      const match = block ?? (rule && matchAt(rule[0], source, at));
      text += block ? block[2] : rule ? rule[1](match, read) : (source[at] ?? '');
      at += match ? match[0].length : 1;
    }
    return text;
  };
  return { text: read(content, true).replaceAll('\u200b', ''), code };
}
