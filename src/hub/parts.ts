import { telegram } from '../channels/telegram/index.ts';
import { web } from '../channels/web/index.ts';
import type { ChannelDefinition } from '../core/channel.ts';
import { acpEngines, customAcpEngine } from '../engines/acp/index.ts';
import { claude } from '../engines/claude/index.ts';
import { terminal } from '../engines/terminal/index.ts';
import { administering } from '../tools/admin/index.ts';
import { asking } from '../tools/ask/index.ts';
import type { Capability } from '../tools/capability.ts';
import { conversing } from '../tools/conversation/index.ts';
import { running } from '../tools/run/index.ts';
import { sending } from '../tools/send/index.ts';
import type { EngineCatalog } from '../turns/sessions/pool.ts';

/** Every channel, engine and capability. A new one is one folder and one entry here. */

/** The local chat is last: it is the home conversation only where no other has an owner. */
export const CHANNELS = [telegram, web] as ChannelDefinition[];

export const ENGINES: EngineCatalog = { builtIn: [claude, ...acpEngines, terminal], custom: customAcpEngine };

/** In the order of `/help`. */
export const CAPABILITIES: Capability[] = [
  conversing,
  asking,
  sending,
  running,
  administering,
];
