import * as z from 'zod';
import { lark } from '../../channels/lark/index.ts';
import { FarhandError } from '../../core/errors.ts';
import type { Bot } from '../bot.ts';
import { defineTool, type Tool, type ToolContext } from '../capability.ts';
import { texts } from './texts.ts';

/** Shapes and rights only. Handlers are imported on first use, so a bot without Lark loads none of them. */

export const available = (bot: Bot): boolean => bot.channelConfig(lark) !== undefined;
const common = { available, openWorld: true };

const words = (most: number) => z.string().trim().min(1).max(most);
const reference = words(1000);
const markdown = z.string().max(2_000_000);
const asMe = z.boolean().optional();
const range = words(200).optional();
const cell = z.union([z.string().max(50_000), z.number(), z.boolean(), z.null(), z.object({ formula: words(50_000) })]);
/** Listed without its cell types, which cost more to show than the sentence that explains them. */
const rows = z
  .array(z.array(z.unknown()))
  .pipe(z.array(z.array(cell).max(100, 'a row may have 100 cells')).max(50_000));
const fields = z.record(z.string(), z.unknown());
const option = z.preprocess(
  (value) => (typeof value === 'string' ? { label: value } : value),
  z.object({ label: words(500), value: words(2000).optional(), description: words(2000).optional() }),
);
const receipt = z.object({ status: z.string(), reason: z.string().optional() });
const made = { url: z.string(), notes: z.array(z.string()).optional() };

export type Cell = z.output<typeof cell>;
export type Choice = z.output<typeof option>;

/** The bot can read what it made for others, so a user asks first, unless the document is where they are writing. */
const rightToRead = (given: string, own: boolean | undefined, { caller }: ToolContext) => {
  const [kind, , token] = caller.conversation.place.chat.split(':');
  return own || (kind === 'doc' && given === token) ? 'use' : 'change';
};

const choice = defineTool({
  available,
  name: 'lark_choice',
  description: 'Post options as buttons, without waiting. The pick arrives as the next message.',
  input: z.object({ prompt: words(4000), options: z.array(option).min(1).max(20) }),
  output: receipt,
  right: 'use',
  effect: 'add',
  handler: async (input, context) => (await import('./cards.ts')).postChoice(context, input),
});

const card = defineTool({
  available,
  name: 'lark_card',
  description:
    'Post a card: title, Markdown body and actions (as lark_choice options), or card as Card JSON 2.0. Presses and forms arrive as messages.',
  input: z.object({
    title: words(200).optional(),
    body: words(20_000).optional(),
    actions: z.array(z.unknown()).pipe(z.array(option).max(20)).optional(),
    card: fields.optional(),
  }),
  output: receipt,
  // A layout of its own can hide what a press will say in the presser's name.
  right: (input) => (input.card ? 'change' : 'use'),
  effect: 'add',
  handler: async (input, context) => (await import('./cards.ts')).postCard(context, input),
});

const docCreate = defineTool({
  ...common,
  name: 'lark_doc_create',
  description:
    'Create a Lark document from Markdown (images by local path) and share it with the person. In lark_* tools, asMe acts as the person after /lark login.',
  input: z.object({ title: words(800), content: markdown, docFormat: z.enum(['markdown']).optional(), asMe }),
  output: z.object({ doc: z.string(), ...made }),
  right: 'change',
  effect: 'add',
  returnsData: true,
  handler: async (input, context) => (await import('./documents.ts')).createDocument(context, input),
});

const docRead = defineTool({
  ...common,
  name: 'lark_doc_read',
  description: 'Read a document (URL or token) as Markdown.',
  input: z.object({ doc: reference, offset: z.int().min(0).optional(), asMe }),
  output: z.object({ content: z.string(), nextOffset: z.number().optional() }),
  right: (input, context) => rightToRead(input.doc, input.asMe, context),
  effect: 'read',
  handler: async (input, context) => (await import('./documents.ts')).readDocument(context, input),
});

const docAppend = defineTool({
  ...common,
  name: 'lark_doc_append',
  description: 'Append Markdown to a document.',
  input: z.object({ doc: reference, content: markdown.min(1), asMe }),
  output: z.object(made),
  right: 'change',
  effect: 'add',
  handler: async (input, context) => (await import('./documents.ts')).appendToDocument(context, input),
});

const sheetCreate = defineTool({
  ...common,
  name: 'lark_sheet_create',
  description: 'Create and share a spreadsheet. A cell is text, a number or {"formula":"=A1"}.',
  input: z.object({ title: words(255), rows: rows.optional(), asMe }),
  output: z.object({ sheet: z.string(), ...made }),
  right: 'change',
  effect: 'add',
  returnsData: true,
  handler: async (input, context) => (await import('./sheets.ts')).createSheet(context, input),
});

const sheetRead = defineTool({
  ...common,
  name: 'lark_sheet_read',
  description: 'Read a spreadsheet (URL or token). range: Tab, A1:C9 or Tab!A1:C9.',
  input: z.object({ sheet: reference, range, asMe }),
  output: z.object({
    tabs: z.array(z.string()),
    rows: z.array(z.array(z.unknown())),
    rowsLeftOut: z.number().optional(),
  }),
  right: (input, context) => rightToRead(input.sheet, input.asMe, context),
  effect: 'read',
  handler: async (input, context) => (await import('./sheets.ts')).readSheet(context, input),
});

const sheetChange = (verb: 'write' | 'append', description: string) =>
  defineTool({
    ...common,
    name: `lark_sheet_${verb}`,
    description,
    input: z.object({ sheet: reference, range, rows, asMe }),
    output: z.object({ rows: z.number() }),
    right: 'change',
    effect: verb === 'write' ? 'destroy' : 'add',
    handler: async (input, context) => (await import('./sheets.ts')).changeSheet(context, verb, input),
  });

const sheetExport = defineTool({
  ...common,
  name: 'lark_sheet_export',
  description: 'Save a spreadsheet in the workspace.',
  input: z.object({ sheet: reference, format: z.enum(['xlsx', 'csv']).optional(), tab: range, asMe }),
  output: z.object({ path: z.string() }),
  right: 'change',
  effect: 'add',
  returnsData: true,
  handler: async (input, context) => (await import('./sheet-export.ts')).exportSheet(context, input),
});

const commentList = defineTool({
  ...common,
  name: 'lark_comment_list',
  description: 'List a document’s comments.',
  input: z.object({ doc: reference, asMe }),
  output: z.object({ comments: z.array(fields), commentsLeftOut: z.number().optional() }),
  right: (input, context) => rightToRead(input.doc, input.asMe, context),
  effect: 'read',
  handler: async (input, context) => (await import('./comments.ts')).list(context, input),
});

const commentReply = defineTool({
  ...common,
  name: 'lark_comment_reply',
  description: 'Reply to a comment.',
  input: z.object({ doc: reference, id: reference, text: words(10_000), asMe }),
  output: z.object({ id: z.string() }),
  right: 'change',
  effect: 'add',
  handler: async (input, context) => (await import('./comments.ts')).reply(context, input),
});

const openApi = defineTool({
  ...common,
  name: 'lark_api',
  description: 'Call any Lark Open API, like GET calendar/v4/calendars. Owners only; writes ask.',
  input: z.object({
    method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
    path: words(2000),
    query: fields.optional(),
    body: fields.optional(),
    asMe,
  }),
  output: z.object({ data: z.unknown(), cutShort: z.string().optional() }),
  right({ method }, { caller, locale }) {
    if (caller.role !== 'owner') throw new FarhandError('forbidden', texts[locale].apiForOwners);
    return method === 'GET' ? 'use' : 'machine';
  },
  effect: 'destroy',
  returnsData: true,
  handler: async (input, context) => (await import('./open-api.ts')).callOpenApi(context, input),
});

export const login = defineTool({
  ...common,
  name: 'lark_login',
  description: 'Let the bot act as you in Lark, stop that, or see whether it can. Only in your private chat.',
  input: z.object({ action: z.enum(['login', 'logout', 'status']), scopes: z.array(words(100)).max(100).optional() }),
  output: z.object({ loggedIn: z.boolean() }),
  right: 'use',
  effect: 'add',
  forPeople: true,
  handler: async (input, context) => (await import('./login.ts')).manageLogin(context, input),
});

export const meeting = defineTool({
  ...common,
  name: 'lark_meeting',
  description: 'Join, leave or end a Lark meeting, invite people to it, or read its transcript.',
  input: z.object({
    action: z.enum(['status', 'join', 'leave', 'end', 'invite', 'transcript']),
    number: z
      .string()
      .regex(/^\d{9}$/, 'must be the 9-digit meeting number')
      .optional(),
    password: words(100).optional(),
    people: z
      .array(z.string().startsWith('ou_'))
      .max(200)
      .optional()
      .describe('By default, the calendar event’s guests'),
  }),
  output: z.object({
    meetings: z.array(z.object({ number: z.string(), topic: z.string().optional(), lines: z.number() })),
    transcript: z.string().optional(),
    invited: z.number().optional(),
    failed: z.number().optional(),
  }),
  right: 'admin',
  effect: 'destroy',
  forPeople: true,
  handler: async (input, context) => (await import('./meetings.ts')).manageMeeting(context, input),
});

export const tools: Tool[] = [
  choice,
  card,
  docCreate,
  docRead,
  docAppend,
  sheetCreate,
  sheetRead,
  sheetChange('write', 'Overwrite cells from the start of range.'),
  sheetChange('append', 'Append rows to a tab.'),
  sheetExport,
  commentList,
  commentReply,
  openApi,
  login,
  meeting,
];
