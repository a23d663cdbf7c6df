import type { EngineEvent, EngineFailure, Usage } from '../../core/engine-events.ts';
import type { PlanStep } from '../../core/outbound.ts';
import { redact } from '../../core/secrets.ts';
import { firstWords } from '../process/words.ts';
import type { Block, Frame, ModelUsage, ResultFrame, ToolInput } from './frames.ts';

const FAILURES: Record<string, EngineFailure['kind']> = {
  authentication_failed: 'login',
  oauth_org_not_allowed: 'login',
  rate_limit: 'limit',
  billing_error: 'limit',
};
const STEP_STATUS: Record<string, PlanStep['status']> = { in_progress: 'running', completed: 'done' };

function titleOf(name: string, input: ToolInput): string {
  if (name === 'Bash' && input.command) return firstWords(input.command);
  const subject = input.file_path ?? input.url ?? input.pattern ?? input.query ?? input.skill ?? input.description;
  return firstWords(`${name.replace(/^mcp__(farhand__)?/, '')} ${typeof subject === 'string' ? subject : ''}`);
}

function usageOf(byModel: Record<string, ModelUsage>): Usage | undefined {
  const models = Object.entries(byModel).sort(([, a], [, b]) => (b.costUSD ?? 0) - (a.costUSD ?? 0));
  const sum = (pick: (usage: ModelUsage) => number) => models.reduce((total, [, usage]) => total + pick(usage), 0);
  const inputTokens = sum((usage) => usage.inputTokens + usage.cacheReadInputTokens + usage.cacheCreationInputTokens);
  if (!inputTokens) return undefined;
  return {
    inputTokens,
    cachedTokens: sum((usage) => usage.cacheReadInputTokens),
    outputTokens: sum((usage) => usage.outputTokens),
    costUsd: sum((usage) => usage.costUSD ?? 0) || undefined,
    model: models[0]?.[0],
  };
}

/** Tells what Claude Code says and does as engine events. Where turns begin and end is the session's business. */
export class Narrator {
  private text = '';
  /** The answer has gone out, and the model has begun nothing since. */
  answered = false;
  private error?: string;
  private compactError?: string;
  private resetsAt?: number;
  private readonly titles = new Map<string, string>();

  constructor(private readonly emit: (event: EngineEvent) => void) {}

  hear(frame: Frame): void {
    if (frame.type === 'stream_event') {
      if (!frame.parent_tool_use_id) this.stream(frame.event);
    } else if (frame.type === 'assistant' || frame.type === 'user') {
      const nested = Boolean(frame.parent_tool_use_id);
      if (frame.error && !nested) this.error = frame.error;
      if (Array.isArray(frame.message.content)) for (const block of frame.message.content) this.tool(block, nested);
    } else if (frame.type === 'rate_limit_event') {
      const { status, resetsAt } = frame.rate_limit_info;
      this.resetsAt = status === 'rejected' && resetsAt ? resetsAt * 1000 : undefined;
    } else if (frame.type === 'system' && frame.subtype === 'status' && frame.compact_result === 'failed') {
      this.compactError = frame.compact_error ?? 'The conversation could not be compacted.';
    }
  }

  /** Reports what only the result holds, and returns its failure if it is one. */
  conclude(result: ResultFrame): EngineFailure | undefined {
    const { error, compactError, answered } = this;
    this.error = this.compactError = undefined;
    this.answered = false;
    const usage = usageOf(result.model_usage_since_last_result ?? {});
    if (usage) this.emit({ type: 'usage', usage });
    if (!result.is_error) {
      if (compactError && !answered) return { kind: 'other', detail: compactError };
      // A command's output, and a reply that was not streamed.
      if (result.result && !answered) this.emit({ type: 'message', text: result.result, final: true });
      return undefined;
    }
    const detail = firstWords(redact(result.result || result.errors?.join(' ') || 'It gave no reason.'), 400);
    const kind = result.terminal_reason === 'prompt_too_long' ? 'context' : (FAILURES[error ?? ''] ?? 'other');
    return { kind, detail, resetsAt: kind === 'limit' ? this.resetsAt : undefined };
  }

  private stream({ type, delta }: Extract<Frame, { type: 'stream_event' }>['event']): void {
    if (type === 'message_start') {
      this.text = '';
      this.answered = false;
    } else if (delta?.text) {
      this.text += delta.text;
      this.emit({ type: 'text', text: delta.text });
    } else if (delta?.thinking) {
      this.emit({ type: 'thinking', text: delta.thinking });
    } else if (delta?.stop_reason && this.text) {
      this.answered = delta.stop_reason === 'end_turn';
      // A message that ran out of tokens is the first part of the answer: the model goes on from where it was cut.
      this.emit({ type: 'message', text: this.text, final: this.answered || delta.stop_reason === 'max_tokens' });
    }
  }

  private tool(block: Block, nested: boolean): void {
    if (block.type === 'tool_use' && block.name === 'TodoWrite' && !nested) {
      const todos = block.input.todos ?? [];
      const steps = todos.map(({ content, status }) => ({ title: content, status: STEP_STATUS[status] ?? 'pending' }));
      this.emit({ type: 'plan', steps });
    } else if (block.type === 'tool_use') {
      const title = titleOf(block.name, block.input);
      this.titles.set(block.id, title);
      this.emit({ type: 'tool', id: block.id, title, status: 'running', nested });
    } else if (block.type === 'tool_result') {
      const id = block.tool_use_id;
      const title = this.titles.get(id);
      this.titles.delete(id);
      if (title) this.emit({ type: 'tool', id, title, status: block.is_error ? 'failed' : 'done', nested });
    }
  }
}
