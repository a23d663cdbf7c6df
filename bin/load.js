// Loads the built chunks with V8's code cache, which Node 20 does not offer for modules. It halves the start.
const { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { dirname, join, resolve } = require('node:path');
const { Script } = require('node:vm');

/** By then the code that a start needs has run, and so is in the cache. */
const SAVE_AFTER_MS = 10_000;

const dist = join(__dirname, '../dist');
if (!existsSync(join(dist, 'build-id'))) {
  console.error('farhand is not built. Run: npm run build');
  process.exit(1);
}

const home = resolve(process.env.FARHAND_HOME || join(require('node:os').homedir(), '.farhand'));
const build = `${readFileSync(join(dist, 'build-id'), 'latin1')}-${process.version}-${process.arch}`;
// Each command runs other parts of the same chunks.
const cache = join(home, 'cache', build, /^[a-z]{1,20}$/.exec(process.argv[2])?.[0] ?? 'help');
const modules = new Map();
const unsaved = new Map();

function save() {
  if (!unsaved.size || !existsSync(home)) return;
  try {
    mkdirSync(cache, { recursive: true, mode: 0o700 });
    for (const other of readdirSync(join(home, 'cache'))) {
      if (other !== build) rmSync(join(home, 'cache', other), { recursive: true, force: true });
    }
    for (const [file, script] of unsaved) {
      writeFileSync(`${file}.${process.pid}`, script.createCachedData());
      renameSync(`${file}.${process.pid}`, file);
    }
  } catch {
    // A full or read-only disk only makes the next start slower.
  }
  unsaved.clear();
}

function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (modules.has(name)) return modules.get(name).exports;
  const [filename, cached] = [join(dist, name), join(cache, name)];
  const cachedData = existsSync(cached) ? readFileSync(cached) : undefined;
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    if (!unsaved.size) setTimeout(save, SAVE_AFTER_MS).unref();
    unsaved.set(cached, script);
  }
  const module = { exports: {} };
  modules.set(name, module);
  script.runInThisContext()(module, load, filename, dirname(filename));
  return module.exports;
}

process.on('exit', save);
module.exports = load;
