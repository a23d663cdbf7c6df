import { runInNewContext } from 'node:vm';
import { NodeHtmlMarkdown } from 'node-html-markdown';
import { parse } from 'node-html-parser';
import { excerpt } from '../../core/markdown-text.ts';
import { TooLarge } from './http.ts';
import { webUrl } from './sources.ts';

const TIME_LIMIT_MS = 3000;
const CLUTTER =
  'script,style,noscript,template,svg,iframe,nav,aside,footer,dialog,button,select,[hidden],[aria-hidden="true"],[role="navigation"]';

function convert(html: string, url: URL): { title: string; content: string } {
  const root = parse(html.replace(/<!doctype[^<>]*>/i, ''), {
    blockTextElements: { script: false, style: false, noscript: false },
    parseNoneClosedTags: true,
  });
  const title = excerpt(root.querySelector('title')?.text ?? '', 200);
  const base = webUrl(root.querySelector('base')?.getAttribute('href') ?? '', url) ?? url;
  for (const element of root.querySelectorAll(`${CLUTTER},title`)) element.remove();
  const articles = root.querySelectorAll('article');
  const main = root.querySelector('main,[role="main"]') ?? (articles.length === 1 ? articles[0] : undefined);
  const body = main?.text.trim() ? main : root;
  for (const element of body.querySelectorAll('a,img')) {
    const name = element.tagName === 'A' ? 'href' : 'src';
    const target = element.hasAttribute(name) && webUrl(element.getAttribute(name) ?? '', base);
    if (target) element.setAttribute(name, target.href);
    else element.removeAttribute(name);
  }
  return {
    title,
    content: NodeHtmlMarkdown.translate(body.innerHTML, { bulletMarker: '-', maxConsecutiveNewlines: 2 }),
  };
}

/** A page's main text as Markdown, with absolute links. */
export function readable(html: string, url: URL): ReturnType<typeof convert> {
  try {
    // The parsers are not linear on every input, and only this kind of time limit stops synchronous work.
    return runInNewContext('work()', { work: () => convert(html, url) }, { timeout: TIME_LIMIT_MS });
  } catch (cause) {
    throw new TooLarge(undefined, { cause });
  }
}
