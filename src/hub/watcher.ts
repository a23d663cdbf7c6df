import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { listBots } from '../state/paths.ts';

const SETTINGS_FILES = new Set(['config.json', '.env', 'agent.md']);
/** An editor saves in several steps, and the file may be half written between them. */
const SETTLE_MS = 150;

/** Calls back when a bot's folder comes or goes, or one of its settings files changes. */
export class BotWatcher {
  private watchers: FSWatcher[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly home: string,
    private readonly changed: () => void,
  ) {}

  /** Follows the folders that exist now. */
  renew(): void {
    const root = join(this.home, 'bots');
    const old = this.watchers;
    this.watchers = [root, ...listBots(this.home).map((name) => join(root, name))].flatMap((folder) => {
      try {
        const watcher = watch(
          folder,
          (_event, file) => (folder === root || SETTINGS_FILES.has(file ?? '')) && this.notice(),
        );
        return [watcher.on('error', () => watcher.close()).unref()];
      } catch {
        return []; // Edits there still apply, at the next message or call.
      }
    });
    for (const watcher of old) watcher.close();
  }

  close(): void {
    clearTimeout(this.timer);
    for (const watcher of this.watchers.splice(0)) watcher.close();
  }

  private notice(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.changed, SETTLE_MS).unref();
  }
}
