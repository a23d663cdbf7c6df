import { Hub } from '../hub.ts';
import { createLogger } from '../state/log.ts';
import { homeFolder } from '../state/paths.ts';
import type { RunningHub } from '../tools/bot.ts';

/** Shorter than the ten seconds that supervisors wait before they kill. */
const SHUTDOWN_GRACE_MS = 5000;

function greeting(hub: Hub, running: RunningHub, withLink: boolean): string {
  const lines = [
    `farhand is running in ${hub.home}`,
    `  MCP         ${running.url}/mcp (get a token with: farhand token create NAME)`,
  ];
  for (const bot of hub.bots.values()) {
    const engine = bot.sessions.engines().find(({ name }) => name === bot.settings.config.engine);
    const missing =
      engine && !bot.sessions.isInstalled(engine) ? `, which is not installed: ${engine.fixes.install}` : '';
    lines.push(`Bot ${bot.name} (${[...bot.channels.keys()].join(', ')}) runs ${engine?.title}${missing}`);
    lines.push(
      `  Local chat  ${withLink ? running.loginLink(`/bots/${bot.name}/web/`) : `get a link with: farhand open --bot ${bot.name}`}`,
    );
  }
  return `${lines.join('\n')}\n`;
}

/** A sign-in link is a secret, so it is printed only for a person: at a terminal, or when asked for. */
export async function serve({ link = process.stdout.isTTY }: { link?: boolean }): Promise<void> {
  const log = createLogger((line) => process.stderr.write(line));
  const hub = new Hub(homeFolder(), log);
  process.on('unhandledRejection', (reason) =>
    log.error('Unhandled failure', { error: reason instanceof Error ? reason.stack : String(reason) }),
  );
  process.on('uncaughtException', (error) => {
    log.error('The hub crashed', { error: error.stack });
    process.exit(1);
  });
  for (const signal of ['SIGTERM', 'SIGINT']) {
    // A second signal is left to its default, which ends the process at once.
    process.once(signal, () => void hub.stop(SHUTDOWN_GRACE_MS).finally(() => process.exit(0)));
  }
  process.stdout.write(greeting(hub, await hub.start(), link));
}
