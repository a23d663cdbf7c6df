/** A question to a person, whether an engine or the `ask_user` tool asks it. */
export interface Question {
  question: string;
  /** A short title, such as "Database". */
  header?: string;
  /** Empty for free text. A typed answer is accepted beside the options too. */
  options: { label: string; description?: string }[];
  multiSelect?: boolean;
}

/** For each question in order, the picked labels or the typed text. */
export type Answers = string[][];
