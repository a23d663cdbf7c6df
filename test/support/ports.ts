/** In-memory ports, for testing a channel or an engine without a hub. */

export function memoryStore() {
  const values = new Map();
  return {
    get: (key) => (values.has(key) ? JSON.parse(values.get(key)) : undefined),
    set: (key, value) => void values.set(key, JSON.stringify(value)),
    delete: (key) => void values.delete(key),
    list: (prefix, page?) =>
      [...values.keys()]
        .filter((key) => key.startsWith(prefix) && (page?.before === undefined || key < page.before))
        .sort()
        .slice(page ? -page.last : 0)
        .map((key) => ({ key, value: JSON.parse(values.get(key)) })),
  };
}

export function memoryLog() {
  const lines = [];
  const write = (level) => (message, fields) => void lines.push({ level, message, ...fields });
  const log = { lines, info: write('info'), warn: write('warn'), error: write('error'), child: () => log };
  return log;
}
