import type { Place } from '../../core/inbound.ts';

/** A document's comment thread: `chat` is `doc:<type>:<token>` and `thread` the comment's id. */
export const isDocument = (place: Place): boolean => place.chat.startsWith('doc:');

/** A meeting that the bot is in: `chat` is `meeting:<id>`, and answers go to the meeting's chat. */
export const isMeeting = (place: Place): boolean => place.chat.startsWith('meeting:');

export const isChat = (place: Place): boolean => !isDocument(place) && !isMeeting(place);
