import { FarhandError } from '../../core/errors.ts';
import type { OutboundButton } from '../../core/outbound.ts';
import { type Card, callback } from './cards.ts';

/** A card that a model laid out. It may look as it likes, but it pings nobody and its callbacks are farhand's. */

const MAX_DEPTH = 30;

type Fields = Record<string, unknown>;

/** The `native` payload of an `Outbound`, whose buttons stand for the card's own, in order. */
export interface CustomCard {
  larkCard: Fields;
}

export const isCustomCard = (native: unknown): native is CustomCard => 'larkCard' in Object(native);

const isLink = (behavior: unknown) => Object(behavior).type === 'open_url';

/** Copies a card, giving each button that calls back the behaviours that `bind` returns. */
function rewrite(value: unknown, bind: (button: Fields) => unknown[], depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new FarhandError('invalid_input', 'The card is nested too deeply.');
  if (Array.isArray(value)) return value.map((item) => rewrite(item, bind, depth + 1));
  if (typeof value === 'string') return value.replace(/<(?=\s*at\b)/gi, '&#60;');
  if (typeof value !== 'object' || !value) return value;

  const fields = value as Fields;
  const kept = Object.entries(fields).filter(
    // Only an option's value is plain data; any other would come back in a callback.
    ([key, child]) => key !== 'behaviors' && !(key === 'value' && (fields.tag || typeof child !== 'string')),
  );
  const copy = Object.fromEntries(kept.map(([key, child]) => [key, rewrite(child, bind, depth + 1)]));
  const links = [fields.behaviors].flat().filter(isLink);
  if (links.length > 0) copy.behaviors = links;
  else if (fields.tag === 'button' && fields.form_action_type !== 'reset') copy.behaviors = bind(fields);
  return copy;
}

/** The labels of the buttons that call back, in order. */
export function buttonLabels(larkCard: Fields): string[] {
  const labels: string[] = [];
  rewrite(larkCard, (button) => {
    labels.push(String(Object(button.text).content ?? button.name ?? labels.length + 1));
    return [];
  });
  return labels;
}

export function bindButtons({ larkCard }: CustomCard, buttons: OutboundButton[]): Card {
  const unbound = [...buttons];
  const bound = rewrite(larkCard, () => callback(unbound.shift()?.data ?? '')) as Card;
  return { ...bound, schema: '2.0', config: { ...bound.config, update_multi: true, streaming_mode: false } };
}
