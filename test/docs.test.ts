import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { generatedPages } from '../scripts/generated-docs.ts';
import { ROOT } from './support/folders.ts';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const manual = readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? [`docs/${name}`] : []));

const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(Object.entries(generatedPages()))('%s is what `npm run docs` writes', (file, text) => {
  expect(read(file)).toBe(text);
});

test('every link in the manual leads somewhere', () => {
  const broken = ['README.md', 'README.zh.md', ...manual].flatMap((page) =>
    [
      ...read(page)
        .replace(/```[\s\S]*?```|`[^`\n]*`/g, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g),
    ].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(read(target)).includes(anchor))
        ? []
        : [`${page} ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test.each(['README.md', 'README.zh.md'])('%s leads to every page', (readme) => {
  expect(manual.filter((page) => !read(readme).includes(`(${page}`))).toEqual([]);
});
