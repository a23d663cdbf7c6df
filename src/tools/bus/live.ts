import { messageOf } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { redact } from '../../core/secrets.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { Bot } from '../bot.ts';
import { Runs, type StoredRun } from './store.ts';
import { texts } from './texts.ts';

const MARKS = { queued: '🕓', working: '⏳', done: '✅', failed: '❌', stopped: '⏹' };
/** Lark counts every edit against a monthly quota. */
const PACE_MS = 3000;
const MAX_LINES = 30;

export interface Line {
  peer: string;
  stage?: string;
  state: keyof typeof MARKS;
}

export const labelOf = ({ peer, stage }: Omit<Line, 'state'>): string => (stage ? `${stage} · ${peer}` : peer);

export const lineOf = (line: Line): string => `${MARKS[line.state]} ${labelOf(line)}`;

export const titleOf = ({ workflow, id, input }: Pick<StoredRun, 'workflow' | 'id' | 'input'>): string =>
  `**/${workflow} #${id}** ${escapeMarkdown(excerpt(redact(input.prompt)))}`;

export const progressOf = (run: StoredRun, lines: Line[]): string =>
  [titleOf(run), ...lines.slice(-MAX_LINES).map((line) => escapeMarkdown(lineOf(line)))].join('\n');

/** The one message that shows each peer's progress. */
export class LiveMessage {
  private timer?: NodeJS.Timeout;
  private message?: number;
  private shown?: string;

  constructor(
    private readonly bot: Bot,
    private readonly conversation: Conversation,
    private readonly run: StoredRun,
    private readonly lines: Line[],
  ) {}

  changed(): void {
    this.timer ??= setTimeout(() => this.draw(true), this.message ? PACE_MS : 0);
  }

  end(): void {
    clearTimeout(this.timer);
    if (this.message) this.draw(false);
  }

  private draw(running: boolean): void {
    const { bot, run } = this;
    const markdown = progressOf(run, this.lines);
    this.timer = undefined;
    if (!bot.db.sqlite.open || (running && markdown === this.shown)) return;
    const stop = { label: texts[bot.locale].stopButton, command: `/bus stop ${run.id}`, keep: true };
    const message = { markdown, buttons: running ? [[stop]] : [] };
    try {
      bot.db.quickTransaction(() => {
        if (this.message) return bot.outbox.revise(this.message, message);
        const id = bot.outbox.post(this.conversation, message);
        new Runs(bot).setMessage(run, id);
        this.message = id;
      });
      this.shown = markdown;
    } catch (error) {
      bot.log.warn('A run’s progress could not be shown', { run: run.id, error: messageOf(error) });
    }
  }
}
