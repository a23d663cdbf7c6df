import { randomBytes } from 'node:crypto';
import { FarhandError } from '../../core/errors.ts';
import { escapeMarkdown, excerpt } from '../../core/markdown-text.ts';
import { mayControl, type Requester, samePerson } from '../../core/people.ts';
import type { Answers, Question } from '../../core/question.ts';
import { deferred } from '../../core/timing.ts';
import type { Conversation } from '../../state/conversations.ts';
import type { BotCore } from '../bot-core.ts';
import { type Button, inRows, type Message } from '../outbox/message.ts';
import { turnTexts } from '../texts.ts';
import { awaitReply, closeCard, openCard } from './cards.ts';

const LABEL_LENGTH = 28;

interface OpenQuestion {
  id: string;
  conversation: Conversation;
  /** Whose work waits. They and the owners may answer. */
  asker: Requester;
  question: Question;
  /** Such as "1/2", when there are several. */
  position: string;
  picked: Set<number>;
  card: number;
  reply(answer: string[]): void;
}

/** Numbers and labels pick options; anything else is the person's own answer. */
function readTyped({ options, multiSelect }: Question, text: string): string[] {
  const find = (word: string) =>
    options.find(({ label }) => label.toLowerCase() === word.toLowerCase()) ??
    (/^\d+$/.test(word) ? options[Number(word) - 1] : undefined);
  const words = multiSelect && !find(text) ? text.split(/^[\d\s]+$/.test(text) ? /\s+/ : /\s*[,，、]\s*/) : [text];
  const labels = words.map((word) => find(word)?.label);
  return labels.every((label) => label !== undefined) ? [...new Set(labels)] : [text];
}

/** The questions that wait in this bot's chats, each on a card of its own. */
export class Questions {
  private readonly open = new Map<string, OpenQuestion>();

  constructor(private readonly bot: BotCore) {}

  /** Asks one after the other. Throws if one goes unanswered. */
  async ask(
    conversation: Conversation,
    questions: Question[],
    asker: Requester,
    signal: AbortSignal,
  ): Promise<Answers> {
    const t = turnTexts[this.bot.locale];
    const answers: Answers = [];
    for (const [index, question] of questions.entries()) {
      const { promise, resolve: reply } = deferred<string[]>();
      const position = questions.length > 1 ? `${index + 1}/${questions.length}` : '';
      const id = randomBytes(3).toString('hex');
      const open = { id, conversation, asker, question, position, picked: new Set<number>(), card: 0, reply };
      open.card = openCard(this.bot, conversation, this.cardOf(open));
      this.open.set(id, open);
      const answer = await awaitReply(promise, signal);
      this.open.delete(id);
      const answered = Array.isArray(answer);
      closeCard(
        this.bot,
        open.card,
        answered ? `→ ${escapeMarkdown(excerpt(answer.join(', '), 200)) || t.noneOfThese}` : t.unanswered,
      );
      if (!answered)
        throw answer === 'expired'
          ? new FarhandError('timeout', t.nobodyAnswered)
          : new FarhandError('cancelled', t.stopped);
      answers.push(answer);
    }
    return answers;
  }

  /** A press: an option's number, or `done` to end a multiple choice. */
  choose(id: string, choice: string, by: Requester): void {
    const t = turnTexts[this.bot.locale];
    const open = this.open.get(id);
    if (!open) throw new FarhandError('not_found', t.noQuestion);
    if (!mayControl(by, open.asker)) throw new FarhandError('forbidden', t.notYourQuestion);
    const { question, picked } = open;
    const index = Number(choice) - 1;
    const option = question.options[index];
    if (choice === 'done')
      this.settle(
        open,
        question.options.filter((_, i) => picked.has(i)).map(({ label }) => label),
      );
    else if (!option) this.settle(open, readTyped(question, choice));
    else if (!question.multiSelect) this.settle(open, [option.label]);
    else {
      if (!picked.delete(index)) picked.add(index);
      this.bot.outbox.revise(open.card, this.cardOf(open));
    }
  }

  /** Takes a typed message as the answer, if a question here is waiting for this person. */
  takeTyped(conversation: Conversation, text: string, by: Requester): boolean {
    const here = [...this.open.values()].filter((open) => open.conversation.anchor === conversation.anchor);
    // An owner who talks in a group is not answering a question that was put to someone else.
    const open = here.findLast(({ asker }) =>
      asker.person ? samePerson(asker.person, by.person) : by.role === 'owner',
    );
    if (open) this.bot.db.afterCommit(() => this.settle(open, readTyped(open.question, text.trim())));
    return open !== undefined;
  }

  private settle(open: OpenQuestion, answer: string[]): void {
    this.open.delete(open.id);
    open.reply(answer);
  }

  private cardOf({ id, question, position, picked }: OpenQuestion): Message {
    const t = turnTexts[this.bot.locale];
    const { header, options, multiSelect } = question;
    const title = [position, header].filter(Boolean).join(' ');
    const listed = options.map(
      ({ label, description }, i) =>
        `${i + 1}. **${escapeMarkdown(label.trim())}**${description ? `: ${escapeMarkdown(description)}` : ''}`,
    );
    const hint = !options.length ? t.typeAnswer : multiSelect ? t.pickMany : t.pickOne;
    const lines = [
      `❓ ${title && `**${escapeMarkdown(title)}** · `}${escapeMarkdown(question.question)}`,
      listed.join('\n'),
      `_${hint}_`,
    ];
    // Always numbered, so that a model's option can never look like an approval's button.
    const buttons = options.map(({ label }, i): Button => {
      const text = `${picked.has(i) ? '✓ ' : ''}${i + 1}. ${excerpt(label, LABEL_LENGTH)}`;
      return { label: text, command: `/answer ${id} ${i + 1}`, keep: true };
    });
    const done: Button[][] =
      multiSelect && options.length ? [[{ label: t.done, command: `/answer ${id} done`, keep: true }]] : [];
    return {
      markdown: lines.filter(Boolean).join('\n\n'),
      buttons: [...inRows(buttons, Math.ceil(options.length / 4) || 1), ...done],
    };
  }
}
