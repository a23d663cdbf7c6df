import { type BrowserContextOptions, chromium } from 'playwright-core';
import { findProgram } from './programs.ts';

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 } };

/** The system's Chromium, headless. Use it inside `describeWith(['chromium'], …)`. */
export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findProgram('chromium'), args: FLAGS });
  return {
    /** A page with cookies of its own. `problems` collects its script errors and CSP violations. */
    async open(url, options: BrowserContextOptions = DESKTOP) {
      const context = await browser.newContext(options);
      context.setDefaultTimeout(60_000);
      const page = await context.newPage();
      const problems: string[] = [];
      page.on('pageerror', (error) => problems.push(error.message));
      page.on('console', (message) => {
        if (/Content.Security.Policy/i.test(message.text())) problems.push(message.text());
      });
      await page.goto(url);
      return { page, problems };
    },
    close: () => browser.close(),
  };
}
