// Rewrites the pages that are generated from the registry and the adapters. A test fails while they are stale.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../test/support/folders.ts';
import { generatedPages } from './generated-docs.ts';

for (const [file, text] of Object.entries(generatedPages())) writeFileSync(join(ROOT, file), text);
