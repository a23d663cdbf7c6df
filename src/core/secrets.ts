/** Shorter values, such as a dummy key, would blank out ordinary words. */
const MIN_SECRET_LENGTH = 8;
/** farhand's own access tokens, which are known only by their hash once issued. */
const OWN_TOKEN = /\bfh_[\w-]{1,40}\.[\w-]{43}/g;

const known = new Set<string>();

/** From now on, `redact` hides this value. */
export function registerSecret(value: string): void {
  if (value.length >= MIN_SECRET_LENGTH) known.add(value);
}

export function redact(text: string): string {
  let clean = text.replace(OWN_TOKEN, '[secret]');
  for (const secret of known) clean = clean.replaceAll(secret, '[secret]');
  return clean;
}
