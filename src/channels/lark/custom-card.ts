import { FarhandError } from '../../core/errors.ts';
import type { OutboundButton } from '../../core/outbound.ts';
import { buttonElement, type Card } from './cards.ts';

/** A card that a model laid out. It may look as it likes, but it pings nobody and its callbacks are farhand's. */

const MAX_DEPTH = 30;

type Fields = Record<string, unknown>;

/** The `native` payload of an `Outbound`, whose buttons stand for the card's own, in order. */
export interface CustomCard {
  larkCard: Fields;
}

export const isCustomCard = (native: unknown): native is CustomCard => 'larkCard' in Object(native);

const isLink = (behavior: unknown) => Object(behavior).type === 'open_url';

/** Copies a card, adding what `bind` returns to each button that calls back. */
function rewrite(value: unknown, bind: (button: Fields) => Fields, depth = 0): unknown {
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
  else if (fields.tag === 'button' && fields.form_action_type !== 'reset') Object.assign(copy, bind(fields));
  return copy;
}

/** The buttons that call back, in order: each one's label, and the value that the model gave it. */
export function buttonsOf(larkCard: Fields): { label: string; value?: string }[] {
  const buttons: { label: string; value?: string }[] = [];
  rewrite(larkCard, ({ text, name, value, behaviors }) => {
    const given = Object([behaviors].flat()[0]).value ?? value;
    buttons.push({
      label: String(Object(text).content ?? name ?? buttons.length + 1),
      value: typeof given === 'string' ? given : JSON.stringify(given),
    });
    return {};
  });
  return buttons;
}

export function bindButtons({ larkCard }: CustomCard, buttons: OutboundButton[]): Card {
  const unbound = [...buttons];
  const bound = rewrite(larkCard, () => {
    const { text, behaviors } = buttonElement(unbound.shift() ?? { label: '?', data: '' });
    return { text, behaviors };
  }) as Card;
  return { ...bound, schema: '2.0', config: { ...bound.config, update_multi: true, streaming_mode: false } };
}
