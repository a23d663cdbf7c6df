import type { Method } from '../../channels/lark/api.ts';
import { FarhandError } from '../../core/errors.ts';
import { redact } from '../../core/secrets.ts';
import type { ToolContext } from '../capability.ts';
import { RESULT_CHARACTERS, Session } from './session.ts';

const SEGMENTS = /^[a-z]\w*(\/[\w:@!=,~-][\w:@!=,~.-]*)+$/;
/** These hand out tokens, or the app's secret and keys. */
const GUARDED = /^(auth|authen|jssdk|application\/v\d+\/applications)\//i;

interface Input {
  method: Method;
  path: string;
  query?: Record<string, unknown>;
  body?: Record<string, unknown>;
  asMe?: boolean;
}

export async function callOpenApi(context: ToolContext, input: Input) {
  const [, path = '', search] = /^\/?(?:open-apis\/)?([^?]*)(.*)$/s.exec(input.path) ?? [];
  if (!SEGMENTS.test(path)) {
    throw new FarhandError('invalid_input', 'path must be one under /open-apis/, like calendar/v4/calendars.');
  }
  if (GUARDED.test(`${path}/`)) throw new FarhandError('forbidden', 'lark_api does not reach tokens or app settings.');

  const session = await Session.open(context, input);
  const options = { query: input.query, body: input.body };
  const json = redact(JSON.stringify(await session.call(input.method, path + search, options)));
  if (json.length <= RESULT_CHARACTERS) return { data: JSON.parse(json) };
  return { data: json.slice(0, RESULT_CHARACTERS).toWellFormed(), cutShort: 'Ask for less, as with page_size.' };
}
