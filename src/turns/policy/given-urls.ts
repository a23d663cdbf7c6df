import type { Conversation } from '../../state/conversations.ts';
import type { Database } from '../../state/database.ts';

const MAX_PER_TEXT = 200;

function canonical(address: string): string | undefined {
  return URL.canParse(address) ? new URL(address).href.replace(/#.*/, '') : undefined;
}

/** The URLs that a person or a search gave. Any other URL could carry data out in its own text. */
export class GivenUrls {
  constructor(private readonly db: Database) {}

  /** Notes every URL in a text. */
  note({ anchor }: Conversation, text: string): void {
    const found = text.match(/https?:\/\/[^\s<>"`，。；！？（）]+/gi)?.slice(0, MAX_PER_TEXT);
    if (!found) return;
    // Closing punctuation may or may not belong to the address.
    const urls = found.flatMap((url) => [
      url,
      url.replace(/[.,;:!?]{1,3}$/, ''),
      url.replace(/[.,;:!?)\]']{1,5}$/, ''),
    ]);
    this.db.quickTransaction(() => {
      for (const url of new Set(urls.map(canonical))) {
        if (url) this.db.run('REPLACE INTO given_urls VALUES (?, ?, ?)', anchor, url, Date.now());
      }
    });
  }

  has({ anchor }: Conversation, url: string): boolean {
    return !!this.db.get('SELECT 1 FROM given_urls WHERE conversation = ? AND url = ?', anchor, canonical(url));
  }
}
