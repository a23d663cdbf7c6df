// `import text from './browser/main.ts?asset'` gives that script or style sheet, bundled, as a string.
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
