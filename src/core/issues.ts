import type * as z from 'zod';

const spelling = (key: string) => key.toLowerCase().replace(/[^a-z0-9]|s$/g, '');

/** The known key that a mistyped one most likely means: the same but for case, separators or a plural. */
const likelyKey = (key: string, known: string[]): string | undefined =>
  known.find((candidate) => spelling(candidate) === spelling(key));

export function unknownKey(key: string, known: string[]): string {
  const likely = likelyKey(key, known);
  if (likely) return `"${key}" is not a known key: write "${likely}"`;
  return `"${key}" is not a known key: ${known.length ? `use ${known.join(', ')}` : 'remove it'}`;
}

const pathOf = (path: PropertyKey[]) =>
  path.map((step, i) => (typeof step === 'number' ? `[${step}]` : `${i ? '.' : ''}${String(step)}`)).join('');

function complaint(issue: z.core.$ZodIssue): string {
  if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    return issue.message.endsWith('received undefined')
      ? `is missing: give a ${issue.expected}`
      : issue.message.replace(/^Invalid input: expected (.*), received/, 'must be of type $1, not');
  }
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.map((v) => JSON.stringify(v)).join(', ')}`;
  if (issue.code === 'unrecognized_keys')
    return `has no key ${issue.keys.map((key) => `"${key}"`).join(', ')}: check its spelling`;
  return /^(must|is|has|needs) /.test(issue.message) ? issue.message : `is wrong: ${issue.message}`;
}

/** One line per problem, each naming the key and the form that would work. */
export const describeIssues = (error: z.ZodError, prefix: string[] = []): string[] =>
  error.issues.slice(0, 10).map((issue) => {
    const path = pathOf([...prefix, ...issue.path]);
    return path ? `"${path}" ${complaint(issue)}` : issue.message;
  });
