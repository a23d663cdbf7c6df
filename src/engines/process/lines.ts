const NEWLINE = 0x0a;

/**
 * Returns a function that takes a stream's chunks and calls `onLine` for each whole line.
 * A line past `maxBytes` calls `onOverflow` once, and nothing more is read.
 */
export function splitLines(maxBytes: number, onLine: (line: string) => void, onOverflow: () => void) {
  let held: Buffer[] = [];
  let heldBytes = 0;
  return (chunk: Buffer): void => {
    for (let start = 0; start < chunk.length && heldBytes <= maxBytes; ) {
      const end = chunk.indexOf(NEWLINE, start);
      const piece = chunk.subarray(start, end < 0 ? undefined : end);
      held.push(piece);
      heldBytes += piece.length;
      if (heldBytes > maxBytes) {
        held = [];
        onOverflow();
      }
      if (end < 0 || heldBytes > maxBytes) return;
      const line = (held.length === 1 ? piece : Buffer.concat(held)).toString();
      held = [];
      heldBytes = 0;
      start = end + 1;
      onLine(line);
    }
  };
}

/** The object that a line holds, or undefined for anything else. */
export function parseObject<Shape>(line: string): Shape | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return value && typeof value === 'object' && !Array.isArray(value) ? (value as Shape) : undefined;
  } catch {
    return undefined;
  }
}
