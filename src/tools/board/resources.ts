import type { Resources } from '../capability.ts';
import { settleDue } from './endings.ts';
import { idOf, URI_PREFIX } from './model.ts';
import { findTask, selectTasks } from './store.ts';
import { detailOf } from './views.ts';

const RESOURCE_PAGE = 100;

export const resources: Resources = {
  prefix: URI_PREFIX,
  list(bot, cursor) {
    const tasks = selectTasks(bot, `id > ? ORDER BY id LIMIT ${RESOURCE_PAGE + 1}`, Number(cursor) || 0);
    const page = tasks.slice(0, RESOURCE_PAGE);
    return {
      resources: page.map(({ id, title }) => ({ uri: URI_PREFIX + idOf(id), name: `${idOf(id)} ${title}` })),
      nextCursor: tasks.length > RESOURCE_PAGE ? String(page.at(-1)?.id) : undefined,
    };
  },
  read(bot, uri) {
    settleDue(bot);
    const task = findTask(bot, uri.slice(URI_PREFIX.length));
    return task && detailOf(bot, task);
  },
};
