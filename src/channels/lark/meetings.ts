import * as z from 'zod';
import { FarhandError, messageOf } from '../../core/errors.ts';
import type { InboundMessage, Place } from '../../core/inbound.ts';
import type { Context } from './context.ts';
import { isContentRefusal } from './errors.ts';

const KEPT_LINES = 2000;
const TRANSCRIPT_CHARACTERS = 30_000;
/** A sentence is sent again as it grows, and counts as said once it has stayed the same this long. */
const SETTLE_MS = 2000;
const MOST_PAGES = 20;

const person = z.object({
  id: z.union([z.string(), z.object({ open_id: z.string() }).transform((id) => id.open_id)]).catch(''),
  user_name: z.string().catch('?'),
});
const activity = z.object({
  transcript_received_items: z
    .array(z.object({ speaker: person, text: z.string(), sentence_id: z.coerce.string() }))
    .nullish(),
  chat_received_items: z
    .array(z.object({ operator: person, content: z.string(), message_id: z.coerce.string() }))
    .nullish(),
});
export const endedEvent = z.object({ meeting: z.object({ id: z.string() }) });
export const activityEvent = z.object({ meeting_activity_items: z.array(activity.extend(endedEvent.shape)) });

export interface Meeting {
  id: string;
  number: string;
  topic?: string;
}

interface Line {
  id: string;
  speaker: z.output<typeof person>;
  text: string;
  spoken: boolean;
}

interface Minutes {
  lines: Map<string, Line>;
  pageToken?: string;
  /** The lines that a turn has been given. */
  told: Set<string>;
}

const linesOf = ({
  transcript_received_items: said,
  chat_received_items: typed,
}: z.output<typeof activity>): Line[] => [
  ...(said ?? []).map((item) => ({
    id: `said-${item.sentence_id}`,
    speaker: item.speaker,
    text: item.text,
    spoken: true,
  })),
  ...(typed ?? []).map((item) => ({ id: item.message_id, speaker: item.operator, text: item.content, spoken: false })),
];

function writeOut(lines: Line[]): string {
  const text = lines.map((line) => `${line.speaker.user_name}: ${line.text}`).join('\n');
  return text.length > TRANSCRIPT_CHARACTERS ? `…${text.slice(-TRANSCRIPT_CHARACTERS).toWellFormed()}` : text;
}

export class Meetings {
  readonly #minutes = new Map<string, Minutes>();
  readonly #settling = new Map<string, NodeJS.Timeout>();

  constructor(private readonly context: Context) {}

  list(): Meeting[] {
    return this.context.ports.store.list<Meeting>('meeting:').map(({ value }) => value);
  }

  async join(number: string, password?: string): Promise<Meeting> {
    const body = { join_type: 1, join_identify: { meeting_no: number }, password };
    const { meeting } = await this.#call<{ meeting?: { id?: string; topic?: string } }>('join', body);
    if (!meeting?.id) throw new FarhandError('failed', 'Lark did not say which meeting was joined.');
    const joined = { id: meeting.id, number, topic: meeting.topic };
    this.context.ports.store.set(`meeting:${meeting.id}`, joined);
    return joined;
  }

  async leave(id: string): Promise<void> {
    // A refusal means that the bot is no longer in it, as when the meeting ended while the hub was down.
    await this.#call('leave', { meeting_id: id }).catch((error) => isContentRefusal(error) || Promise.reject(error));
    this.forget(id);
  }

  async end(id: string): Promise<void> {
    await this.#call('end', { meeting_id: id });
    this.forget(id);
  }

  /** With nobody named, it invites the people of the calendar event. */
  async invite(id: string, people: string[]): Promise<{ invited: number; failed: number }> {
    const invitees = people.map((person) => ({ id: person, user_type: 1 }));
    const whom = people.length > 0 ? { invite_type: 2, invitees } : { invite_type: 1 };
    const result = await this.#call<{ invited_count?: number; failed_count?: number }>('invite', {
      meeting_id: id,
      ...whom,
    });
    return { invited: result.invited_count ?? 0, failed: result.failed_count ?? 0 };
  }

  async say(place: Place, text: string, key: string): Promise<string> {
    await this.#call('message', { meeting_id: place.chat.split(':')[1], msg_type: 'text', content: text, uuid: key });
    return key;
  }

  lineCount(id: string): number {
    return this.#minutes.get(id)?.lines.size ?? 0;
  }

  /** What has been said and typed, including what was missed while no connection was open. */
  async transcript(id: string): Promise<string> {
    const minutes = this.#minutesOf(id);
    const fetched: Line[] = [];
    try {
      for (let count = 0, more = true; more && count < MOST_PAGES; count++) {
        const query = { meeting_id: id, page_size: 100, page_token: minutes.pageToken, user_id_type: 'open_id' };
        type Page = { events?: { payload?: unknown }[]; has_more?: boolean; page_token?: string };
        const page = await this.context.api.call<Page>('GET', 'vc/v1/bots/events', { query });
        for (const event of page.events ?? [])
          fetched.push(...linesOf(activity.catch({}).parse(event.payload ?? event)));
        minutes.pageToken = page.page_token || minutes.pageToken;
        more = page.has_more === true;
      }
    } catch (error) {
      if (minutes.lines.size + fetched.length === 0) throw error;
    }
    for (const line of fetched) {
      // The fetched order is the true one.
      minutes.lines.delete(line.id);
      this.#note(minutes, line);
    }
    return writeOut([...minutes.lines.values()]);
  }

  forget(id: string): void {
    this.context.ports.store.delete(`meeting:${id}`);
    this.#minutes.delete(id);
  }

  stop(): void {
    for (const timer of this.#settling.values()) clearTimeout(timer);
  }

  async onActivity(event: z.output<typeof activityEvent>): Promise<void> {
    const { api, ports } = this.context;
    if (!api.config.settings.meetings.enabled) return;
    for (const item of event.meeting_activity_items) {
      const meeting = ports.store.get<Meeting>(`meeting:${item.meeting.id}`);
      if (!meeting) continue;
      for (const line of linesOf(item)) {
        this.#note(this.#minutesOf(meeting.id), line);
        if (line.spoken) this.#whenSettled(meeting, line);
        else await this.#passOn(meeting, line);
      }
    }
  }

  /** Adds the lines that the meeting's own conversation has not yet been given. */
  expand(message: InboundMessage): InboundMessage {
    const { lines, told } = this.#minutesOf(message.place.chat.split(':')[1] ?? '');
    // The hub drops a question that is delivered again, and would drop any lines given with it.
    const repeated = told.has(`asked ${message.id}`);
    told.add(message.id).add(`asked ${message.id}`);
    const fresh = repeated ? [] : [...lines.values()].filter((line) => !told.has(line.id));
    for (const line of fresh) told.add(line.id);
    const context = `A live meeting. The answer is posted in its chat as plain text, so keep it short.\n${writeOut(fresh)}`;
    return { ...message, context, partial: false };
  }

  #whenSettled(meeting: Meeting, line: Line): void {
    const key = `${meeting.id}:${line.id}`;
    clearTimeout(this.#settling.get(key));
    const pass = () => {
      this.#settling.delete(key);
      this.#passOn(meeting, line).catch((error) =>
        this.context.ports.log.warn('Could not store a question from a meeting', { reason: messageOf(error) }),
      );
    };
    this.#settling.set(key, setTimeout(pass, SETTLE_MS));
  }

  /** Hands the hub a line that starts with the bot's name or trigger. The hub decides whether its speaker may ask. */
  async #passOn(meeting: Meeting, { id, speaker, text, spoken }: Line): Promise<void> {
    const { api, bot, ports } = this.context;
    const said = text.trim().replace(/^@/, '');
    const name = [bot.name, api.config.settings.meetings.trigger].find(
      (word) => word && said.toLowerCase().startsWith(word.toLowerCase()) && !/^\w\w/.test(said.slice(word.length - 1)),
    );
    const question = name && said.slice(name.length).replace(/^[\s,:，：、]+/, '');
    if (!question || speaker.id === bot.id) return;
    const message: InboundMessage = {
      kind: 'message',
      id,
      place: { chat: `meeting:${meeting.id}`, private: false },
      placeTitle: meeting.topic,
      sender: { id: speaker.id, name: speaker.user_name, unverified: !speaker.id.startsWith('ou_') },
      sentAt: Date.now(),
      // Anyone near a microphone can speak under its owner's name, so speech is never a command.
      text: spoken ? question.replace(/^[\s/／]+/, '') : question,
      addressed: true,
      ungrouped: true,
      attachments: [],
      partial: true,
    };
    await ports.receive([message]);
  }

  #note({ lines }: Minutes, line: Line): void {
    lines.set(line.id, line);
    if (lines.size > KEPT_LINES) lines.delete(lines.keys().next().value ?? '');
  }

  #minutesOf(id: string): Minutes {
    const minutes = this.#minutes.get(id) ?? { lines: new Map(), told: new Set() };
    this.#minutes.set(id, minutes);
    return minutes;
  }

  #call<Data>(action: string, body: object): Promise<Data> {
    const query = action === 'invite' ? { user_id_type: 'open_id' } : undefined;
    return this.context.api.call('POST', `vc/v1/bots/${action}`, { query, body });
  }
}
