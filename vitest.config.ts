import { defineConfig } from 'vitest/config';
import { ASSET_SUFFIX, assetModule } from './scripts/browser-asset.mjs';
import SkipReporter from './test/support/skip-reporter.ts';

// The suffix hides a style sheet's extension, so that Vite does not treat the result as CSS.
const VIRTUAL = /^\0asset:(.*)\.js$/;

export default defineConfig({
  plugins: [
    {
      name: 'browser-assets',
      enforce: 'pre',
      resolveId: (id, importer) =>
        ASSET_SUFFIX.test(id) ? `\0asset:${new URL(id, `file://${importer}`).pathname}.js` : undefined,
      load: (id) => (VIRTUAL.test(id) ? assetModule(decodeURIComponent(id.replace(VIRTUAL, '$1'))) : undefined),
    },
  ],
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    globalSetup: ['test/support/build.ts'],
    reporters: ['default', new SkipReporter()],
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
