import { listComments, replyText, replyToComment } from '../../channels/lark/comments.ts';
import type { ToolContext } from '../capability.ts';
import { fitting, Session } from './session.ts';

export async function list(context: ToolContext, input: { doc: string; asMe?: boolean }) {
  const session = await Session.open(context, input);
  const found = await listComments(session.api, await session.resolve(input.doc, 'docx'), session.identity);
  const { shown, leftOut } = fitting(
    found.map(({ comment_id, quote, is_solved, reply_list }) => ({
      id: comment_id,
      quote: quote || undefined,
      solved: is_solved ?? false,
      replies: reply_list?.replies.map((it) => ({ by: it.user_id, text: replyText(it, (id) => `@${id}`) })) ?? [],
    })),
  );
  return { comments: shown, commentsLeftOut: leftOut };
}

export async function reply(context: ToolContext, input: { doc: string; id: string; text: string; asMe?: boolean }) {
  const session = await Session.open(context, input);
  const document = await session.resolve(input.doc, 'docx');
  return { id: await replyToComment(session.api, document, input.id, input.text, session.identity) };
}
