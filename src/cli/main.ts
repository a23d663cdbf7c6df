import { messageOf } from '../core/errors.ts';
import { redact } from '../core/secrets.ts';

const words = process.argv.slice(2);

// The hub's own start does not wait for the argument parser to load.
const run =
  words.join(' ') === 'serve'
    ? import('./serve.ts').then(({ serve }) => serve({}))
    : import('./program.ts').then(({ runProgram }) => runProgram(words));

run.catch((error) => {
  process.stderr.write(`${redact(messageOf(error))}\n`, () => process.exit(1));
});
