// Code that dependencies import and farhand never runs. Every hub would otherwise load it, and keep it in memory.
const unreachable = (...names) =>
  names.map((name) => `export function ${name}() { throw new Error('Not bundled: ${name}'); }`).join('\n');

const LEFT_OUT = [
  // Some sixty languages for zod's messages.
  {
    path: /\/locales\/index\.js$/,
    importer: /zod[\\/]v4[\\/]/,
    contents: "export { default as en } from '../locales/en.js';",
  },
  // The MCP SDK's fallbacks: farhand passes its own validator, and has no zod 3 schemas.
  {
    path: /\/ajv-provider\.js$/,
    importer: /sdk[\\/]dist[\\/]esm[\\/]server[\\/]index\.js$/,
    contents: unreachable('AjvJsonSchemaValidator'),
  },
  {
    path: /^zod\/v3$/,
    importer: /sdk[\\/]dist[\\/]esm[\\/]server[\\/]zod-compat\.js$/,
    contents: unreachable('object'),
  },
  {
    path: /^zod-to-json-schema$/,
    importer: /@modelcontextprotocol[\\/]sdk[\\/]/,
    contents: unreachable('zodToJsonSchema'),
  },
];

export const unusedCode = {
  name: 'unused-code',
  setup(bundler) {
    for (const [index, { path, importer, contents }] of LEFT_OUT.entries()) {
      bundler.onResolve({ filter: path }, (request) =>
        importer.test(request.importer)
          ? { path: String(index), namespace: 'unused', pluginData: { contents, resolveDir: request.resolveDir } }
          : undefined,
      );
    }
    bundler.onLoad({ filter: /./, namespace: 'unused' }, ({ pluginData }) => pluginData);
  },
};
