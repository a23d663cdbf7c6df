import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pathsRead, unwrap } from '../../src/engines/codex/commands.ts';

test('unwraps any script from either kind of quotes', () => {
  const script = fc.string({ unit: fc.constantFrom(...'a \'"\\$`;|&\n界'), minLength: 1 });
  const property = fc.property(script, (text) => {
    expect(unwrap(`/bin/bash -lc '${text.replaceAll("'", `'"'"'`)}'`)).toBe(text);
    expect(unwrap(`/bin/zsh -c "${text.replace(/[$`"\\]/g, '\\$&')}"`)).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each(['./bash -lc ls', '/bin/bash -lc ls extra', '/bin/bash -lc ls; id', "/bin/bash -lc 'ls"])(
  'leaves %s as it is',
  (command) => expect(unwrap(command)).toBe(command),
);

test.each([
  ['pwd', []],
  ['ls -la src', ['src']],
  [`cat 'a b.txt' "纪要.md"`, ['a b.txt', '纪要.md']],
  ["nl -ba a.ts | sed -n '1,20p'", ['a.ts']],
  ['head -n 5 /etc/hosts && tail -3 b', ['/etc/hosts', 'b']],
  ["rg -n 'a|b' src", ['src']],
  ['rg --files /etc', ['/etc']],
])('knows what %s reads', (line, paths) => expect(pathsRead(line)).toEqual(paths));

test.each([
  ...['cat a > b', 'cat a | tee b', 'cat a; rm b', 'cat a\nrm b', 'cat a & rm b', 'cat a || rm b', 'cat <a'],
  ...['cat $(id)', 'cat "$HOME/a"', 'cat `id`', 'cat ~/a', 'cat *', 'cat {a,/b}', 'cat \\/a', 'cat =ls', 'X=1 cat a'],
  ...['./cat a', 'sed -i 1p a', "sed -n '1w b' a", "sed -n 1p a -e 'e id'", 'rg --pre sh x', 'rg -L x', 'rg -f /a', ''],
])('does not take %j for a plain read', (line) => expect(pathsRead(line)).toBeUndefined());
