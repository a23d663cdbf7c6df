export const LOCALES = ['en', 'zh'] as const;
export type Locale = (typeof LOCALES)[number];
export type Localized = Record<Locale, string>;

/**
 * A folder's user-facing words in both languages. A key or parameter that is missing from the
 * Chinese table fails compilation.
 */
export function defineTexts<Table>(tables: { en: Table; zh: NoInfer<Table> }): Record<Locale, Table> {
  return tables;
}
