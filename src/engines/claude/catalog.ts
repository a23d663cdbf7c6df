import type { Catalog } from '../../core/engine.ts';
import type { Command, Initialized } from './frames.ts';

/** The built-in commands that only prompt the model. The others change settings or the session behind the hub's back. */
const SAFE_BUILT_INS = new Set(
  'batch claude-api code-review dataviz deep-research init recap run security-review simplify verify'.split(' '),
);

export const isPassable = ({ name, builtin }: Command): boolean => !builtin || SAFE_BUILT_INS.has(name);

export const catalogOf = ({ models, commands }: Initialized): Catalog => ({
  models: models.map((model) => ({
    id: model.value,
    title: model.displayName,
    isDefault: model.value === 'default',
    efforts: model.supportedEffortLevels ?? [],
    fast: model.supportsFastMode ?? false,
  })),
  commands: commands.filter(isPassable).map(({ name, description }) => ({ name, description })),
});
