import type { Answers, Question } from '../../core/question.ts';
import { recordOf } from './profile.ts';

type Value = string | number | boolean | string[];
type Choice = { const: string | boolean; title?: string | null; description?: string | null };

interface Field {
  type?: string;
  title?: string | null;
  description?: string | null;
  enum?: string[] | null;
  oneOf?: Choice[] | null;
  anyOf?: Choice[] | null;
  items?: Field;
}

const YES_OR_NO: Choice[] = [
  { const: true, title: 'Yes' },
  { const: false, title: 'No' },
];

function choicesOf(field: Field): Choice[] {
  if (field.type === 'boolean') return YES_OR_NO;
  const { oneOf, anyOf, enum: values } = field.items ?? field;
  return oneOf ?? anyOf ?? values?.map((value) => ({ const: value })) ?? [];
}

const labelOf = (choice: Choice) => choice.title ?? String(choice.const);

/** An elicitation form as questions, and the way back from their answers. */
export function readForm(message: string, schema: unknown) {
  const fields = Object.entries(recordOf(recordOf(schema).properties) as Record<string, Field>);
  // With several questions, the message is either a line for each or an introduction to all.
  const lines = fields.length === 1 ? [message] : message.split('\n');
  const questions = fields.map(([key, field], at): Question => {
    const asked = lines.length === fields.length ? [lines[at]] : [at === 0 && message, field.title ?? key];
    return {
      question: [...new Set([...asked, field.description])].filter(Boolean).join('\n'),
      header: field.title ?? undefined,
      options: choicesOf(field).map((choice) => ({
        label: labelOf(choice),
        description: choice.description ?? undefined,
      })),
      multiSelect: field.type === 'array',
    };
  });

  /** `typed` repeats the answers that are none of a field's choices, which an agent may drop. */
  function fill(answers: Answers): { content: Record<string, Value>; typed: string[] } {
    const typed: string[] = [];
    const entries = fields.flatMap(([key, field], at): [string, Value][] => {
      const choices = choicesOf(field);
      const values = (answers[at] ?? []).map((answer) => {
        const choice = choices.find((each) => labelOf(each) === answer);
        if (!choice && choices.length > 0) typed.push(`My answer to "${questions[at]?.question}": ${answer}`);
        return choice?.const ?? answer;
      });
      const [first] = values;
      if (first === undefined) return [];
      if (field.type === 'array') return [[key, values.map(String)]];
      const numeric = (field.type === 'number' || field.type === 'integer') && Number.isFinite(Number(first));
      return [[key, numeric ? Number(first) : first]];
    });
    return { content: Object.fromEntries(entries), typed };
  }

  return { questions, fill };
}
