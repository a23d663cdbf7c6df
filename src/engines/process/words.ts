/** The start of a text on one line, for a title or a preview. */
export function firstWords(text: string, length = 120): string {
  const characters = [
    ...text
      .slice(0, length * 8)
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : characters.join('');
}

/** Every line of a text as a diff's added or removed lines. */
export const diffLines = (sign: '+' | '-', text: string): string =>
  text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => sign + line)
    .join('\n');

/** Session ids reach command lines and file names, so nothing else passes for one. */
export const isUuid = (text: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
