import { createHash } from 'node:crypto';
import { type Standing, verdictOf } from '../access/rights.ts';
import { FarhandError, messageOf } from '../core/errors.ts';
import { excerpt } from '../core/markdown-text.ts';
import { type CallOptions, failureOf, type ToolListing, type ToolResult } from '../mcp/backend.ts';
import { LongCalls } from '../mcp/long-calls.ts';
import { listingOf, parseInput, Registry } from '../mcp/registry.ts';
import type { ToolPort } from '../turns/bot-core.ts';
import type { Caller } from '../turns/caller.ts';
import type { Bot } from './bot.ts';
import type { Capability, Tool, ToolContext } from './capability.ts';

type Viewer = Standing & Pick<Caller, 'tools'>;

const NEVER_ABORTS = new AbortController().signal;

const callKey = (tool: Tool, input: object) =>
  createHash('sha1')
    .update(tool.name + JSON.stringify(input))
    .digest('base64');

/** One bot's tools. Every door comes through here, so each call is parsed, authorised and logged once. */
export class Toolbox implements ToolPort {
  readonly longCalls = new LongCalls();
  private readonly registry: Registry<Tool>;
  private readonly capabilityOf = new Map<Tool, string>();

  constructor(
    private readonly bot: Bot,
    capabilities: readonly Capability[],
  ) {
    for (const { name, tools = [] } of capabilities) for (const tool of tools) this.capabilityOf.set(tool, name);
    this.registry = new Registry([...this.capabilityOf.keys()]);
  }

  /** Filtered by the token and by what is configured. Roles are checked at the call. */
  list(viewer: Viewer): ToolListing[] {
    const mayEver = ({ right }: Tool) =>
      typeof right !== 'string' || verdictOf({ ...viewer, role: 'owner' }, right, 'ask') !== 'never';
    return this.registry.tools
      .filter((tool) => this.offered(viewer, tool) && mayEver(tool) && this.available(tool))
      .map(listingOf);
  }

  /** Throws unless each name is a capability or a tool. */
  checkScopes(names: string[]): void {
    const capabilities = [...new Set(this.capabilityOf.values())];
    const unknown = names.find((name) => !capabilities.includes(name) && !this.registry.find(name));
    if (unknown !== undefined) {
      throw new FarhandError(
        'invalid_input',
        `"${unknown}" is neither a tool nor one of these groups: ${capabilities.join(', ')}.`,
      );
    }
  }

  inScope({ tools }: Viewer, capability: string): boolean {
    return !tools || tools.includes(capability);
  }

  async call(caller: Caller, name: string, raw: unknown, options: Partial<CallOptions> = {}): Promise<ToolResult> {
    const tool = this.registry.find(name);
    if (!tool)
      throw new FarhandError('not_found', `There is no tool "${excerpt(name)}". List the tools to see their names.`);
    try {
      const result = await this.run(caller, tool, raw, options);
      if (tool.effect !== 'read') this.audit(caller, tool);
      return result;
    } catch (error) {
      this.audit(caller, tool, error);
      const expected = error instanceof FarhandError || (error as Error).name === 'AbortError';
      if (!expected) this.bot.log.error('A tool failed', { tool: tool.name, error: (error as Error).stack });
      throw error;
    }
  }

  context(caller: Caller, { signal = NEVER_ABORTS, progress = () => {} }: Partial<CallOptions>): ToolContext {
    const { bot } = this;
    return {
      bot,
      caller,
      locale: bot.locale,
      signal,
      progress,
      require: (need) => bot.policy.authorize(caller, need, signal),
      call: ((tool: Tool | string, input: unknown) =>
        this.call(caller, typeof tool === 'string' ? tool : tool.name, input, {
          signal,
          progress,
        })) as ToolContext['call'],
    };
  }

  returnsData(name: string): boolean {
    const tool = this.registry.find(name);
    return !!tool && (tool.returnsData ?? tool.effect === 'read');
  }

  alreadyCalled({ turn }: Caller, name: string, raw: unknown): boolean {
    const tool = this.registry.find(name);
    return !!tool && !!turn?.calls.has(callKey(tool, parseInput(tool, raw)));
  }

  private available(tool: Tool): boolean {
    return tool.available?.(this.bot) ?? true;
  }

  private offered(viewer: Viewer, tool: Tool): boolean {
    const { door, admin, tools } = viewer;
    if (tool.forPeople && (door === 'turn' || (door === 'token' && !admin))) return false;
    // Any call may end in a handle, so every scope includes the way to redeem one.
    if (tool.name === 'wait') return true;
    return (
      this.inScope(viewer, this.capabilityOf.get(tool) ?? '') ||
      !!tools?.some((name) => this.registry.find(name) === tool)
    );
  }

  private async run(caller: Caller, tool: Tool, raw: unknown, options: Partial<CallOptions>): Promise<ToolResult> {
    const { turn } = caller;
    if (!this.offered(caller, tool)) {
      const advice =
        caller.door === 'token' ? 'Use a token with a wider --tools, or with --admin.' : 'Ask the person to do it.';
      throw new FarhandError('forbidden', `This caller may not use ${tool.name}. ${advice}`);
    }
    if (!this.available(tool))
      throw new FarhandError('not_configured', `${tool.name} is not set up for this bot. See: farhand doctor`);
    const input = parseInput(tool, raw);
    const signals = [options.signal, turn?.signal].filter((signal) => signal !== undefined);
    const context = this.context(caller, {
      ...options,
      signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0],
    });
    context.signal.throwIfAborted();
    const right = typeof tool.right === 'string' ? tool.right : tool.right(input, context);
    const action = {
      kind: 'tool' as const,
      tool: tool.name,
      get detail() {
        return JSON.stringify(input, null, 1);
      },
    };
    await context.require({ right, action });
    const result = (await tool.handler(input, context)) as ToolResult;
    turn?.calls.add(callKey(tool, input));
    return result;
  }

  private audit(caller: Caller, tool: Tool, error?: unknown): void {
    const { db, events, log } = this.bot;
    const failure = error === undefined ? undefined : failureOf(error);
    const data = {
      tool: tool.name,
      door: caller.door,
      error: failure?.code,
      problem: failure && excerpt(failure.message, 200),
    };
    try {
      db.quickTransaction(() =>
        events.record({
          type: 'tool.called',
          conversation: caller.conversation.id,
          turn: caller.turn?.id,
          by: caller,
          data,
        }),
      );
    } catch (refusal) {
      // The call has happened, and its caller must hear that.
      log.error('A tool call could not be logged', { tool: tool.name, error: messageOf(refusal) });
    }
  }
}
