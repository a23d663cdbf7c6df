import { join } from 'node:path';
import { install, installForThisNode, root } from './packages.mjs';

installForThisNode();
install(join(root, 'test/programs'));
