import type * as z from 'zod';
import type { Backend } from '../mcp/backend.ts';
import type { HubView } from '../tools/bot.ts';
import type { botStatus } from '../tools/ops/shapes.ts';
import type { UsageReport } from '../tools/usage/report.ts';
import { callQuietly, operatorOf } from './calls.ts';

type Status = { version: string; startedAt: string; bots: z.output<typeof botStatus>[]; broken: { name: string }[] };
type Sample = [labels: Record<string, string>, value: number | null];

const ADVICE =
  'Send "Authorization: Bearer TOKEN". To get one: farhand token create metrics --admin --tools hub_status\n';
/** As far back as a report goes, so that the counters only grow. */
const ALL_DAYS = 3660;

const quoted = (value: string) => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** One family in Prometheus's text format. A figure that an engine does not report has no sample. */
function family(name: string, help: string, samples: Sample[]): string {
  const lines = samples.flatMap(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
    return value === null ? [] : `${name}${pairs.length ? `{${pairs.join()}}` : ''} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n${lines.join('')}`;
}

async function usageOf({ bots }: HubView) {
  const reports = [...bots.values()].map(async (bot) => {
    const outcome = await callQuietly(operatorOf(bot), 'usage_report', { by: 'engine', days: ALL_DAYS });
    const rows = 'result' in outcome ? (outcome.result as UsageReport).rows : [];
    return rows.map((row) => ({ ...row, labels: { bot: bot.name, engine: row.name } }));
  });
  return (await Promise.all(reports)).flat();
}

/** A token that may call `hub_status` sees the whole hub, so it may see the hub's figures. */
export async function serveMetrics(hub: HubView, holder?: Backend): Promise<Response> {
  if (!holder) return new Response(ADVICE, { status: 401, headers: { 'www-authenticate': 'Bearer' } });
  const outcome = await callQuietly(holder, 'hub_status', {});
  if ('error' in outcome) {
    const { code, message } = outcome.error;
    return code === 'forbidden' ? new Response(ADVICE, { status: 403 }) : new Response(message, { status: 500 });
  }
  const { version, startedAt, bots, broken } = outcome.result as Status;
  const usage = await usageOf(hub);
  const perBot = (value: (bot: Status['bots'][number]) => number) =>
    bots.map((bot): Sample => [{ bot: bot.name }, value(bot)]);
  const perEngine = (value: (row: UsageReport['total']) => number | null) =>
    usage.map((row): Sample => [row.labels, value(row)]);
  const channels = bots.flatMap(({ name: bot, channels }) =>
    channels.map(({ name, state }): Sample => [{ bot, channel: name }, Number(state === 'connected')]),
  );
  const up = [...perBot(() => 1), ...broken.map(({ name }): Sample => [{ bot: name }, 0])];

  const families: Parameters<typeof family>[] = [
    ['farhand_build_info', 'The version that runs.', [[{ version }, 1]]],
    ['process_start_time_seconds', 'When the hub started.', [[{}, Date.parse(startedAt) / 1000]]],
    ['process_resident_memory_bytes', 'The hub’s memory, without its engines.', [[{}, process.memoryUsage.rss()]]],
    ['farhand_bot_up', '1 if the bot runs, 0 if it is broken.', up],
    ['farhand_channel_up', '1 if the channel is connected.', channels],
    ['farhand_turns_running', 'Turns that have begun.', perBot(({ turns }) => turns.length)],
    ['farhand_turns_queued', 'Turns that wait.', perBot(({ queued }) => queued)],
    ['farhand_outbox_pending', 'Messages not yet delivered.', perBot(({ outbox }) => outbox)],
    ['farhand_approvals_pending', 'Approvals that wait for an owner.', perBot(({ approvals }) => approvals)],
    ['farhand_turns_total', 'Turns that reached a model.', perEngine(({ turns }) => turns)],
    ['farhand_input_tokens_total', 'Tokens sent to models.', perEngine(({ inputTokens }) => inputTokens)],
    ['farhand_cached_tokens_total', 'Tokens read from a cache.', perEngine(({ cachedTokens }) => cachedTokens)],
    ['farhand_output_tokens_total', 'Tokens that models wrote.', perEngine(({ outputTokens }) => outputTokens)],
    ['farhand_cost_dollars_total', 'Cost as the engines report it.', perEngine(({ costUsd }) => costUsd)],
  ];
  const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' };
  return new Response(families.map((each) => family(...each)).join(''), { headers });
}
