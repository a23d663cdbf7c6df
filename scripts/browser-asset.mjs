// `import text from './browser/main.ts?asset'` gives that script or style sheet, bundled, as a string.
import { resolve } from 'node:path';
import { build } from 'esbuild';

export const ASSET_SUFFIX = /\?asset$/;

export async function assetModule(path) {
  const { outputFiles } = await build({
    entryPoints: [path.replace(ASSET_SUFFIX, '')],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    write: false,
    outdir: 'assets',
  });
  return `export default ${JSON.stringify(outputFiles[0].text)}`;
}

export const browserAssets = {
  name: 'browser-assets',
  setup(bundler) {
    bundler.onResolve({ filter: ASSET_SUFFIX }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path),
      namespace: 'asset',
    }));
    bundler.onLoad({ filter: /./, namespace: 'asset' }, async ({ path }) => ({ contents: await assetModule(path) }));
  },
};
