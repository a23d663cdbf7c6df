import { discord } from '../channels/discord/index.ts';
import { lark } from '../channels/lark/index.ts';
import { telegram } from '../channels/telegram/index.ts';
import { web } from '../channels/web/index.ts';
import type { ChannelDefinition } from '../core/channel.ts';
import { acpEngines, customAcpEngine } from '../engines/acp/index.ts';
import { claude } from '../engines/claude/index.ts';
import { codex } from '../engines/codex/index.ts';
import { terminal } from '../engines/terminal/index.ts';
import { administering } from '../tools/admin/index.ts';
import { asking } from '../tools/ask/index.ts';
import { boards } from '../tools/board/index.ts';
import { bus } from '../tools/bus/index.ts';
import type { Capability } from '../tools/capability.ts';
import { controlling } from '../tools/control/index.ts';
import { conversing } from '../tools/conversation/index.ts';
import { scheduling } from '../tools/cron/index.ts';
import { handingOver } from '../tools/handover/index.ts';
import { larkTools } from '../tools/lark/index.ts';
import { media } from '../tools/media/index.ts';
import { memory } from '../tools/memory/index.ts';
import { operating } from '../tools/ops/index.ts';
import { running } from '../tools/run/index.ts';
import { searching } from '../tools/search/index.ts';
import { sending } from '../tools/send/index.ts';
import { resuming } from '../tools/sessions/index.ts';
import { metering } from '../tools/usage/index.ts';
import { workers } from '../tools/workers/index.ts';
import type { EngineCatalog } from '../turns/sessions/pool.ts';

/** Every channel, engine and capability. A new one is one folder and one entry here. */

/** The local chat is last: it is the home conversation only where no other has an owner. */
export const CHANNELS = [telegram, lark, discord, web] as ChannelDefinition[];

export const ENGINES: EngineCatalog = { builtIn: [claude, codex, ...acpEngines, terminal], custom: customAcpEngine };

/** In the order of `/help`. */
export const CAPABILITIES: Capability[] = [
  conversing,
  asking,
  sending,
  running,
  controlling,
  resuming,
  handingOver,
  metering,
  scheduling,
  boards,
  searching,
  bus,
  media,
  memory,
  larkTools,
  operating,
  workers,
  administering,
];
