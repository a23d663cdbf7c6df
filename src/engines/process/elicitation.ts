import type { EngineReply } from '../../core/engine.ts';
import type { Answers, Question } from '../../core/question.ts';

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

/** A form as both MCP and ACP describe it. */
export interface FormSchema {
  properties?: Record<string, Field>;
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

export const questionFor = (field: Field, question: string, header?: string): Question => ({
  question,
  header,
  options: choicesOf(field).map((choice) => ({ label: labelOf(choice), description: choice.description ?? undefined })),
  multiSelect: field.type === 'array',
});

/** The form's values, from one list of answers for each field. A field with no answer is left out. */
export function fillForm({ properties = {} }: FormSchema, answers: Answers): Record<string, Value> {
  const entries = Object.entries(properties).flatMap(([key, field], at): [string, Value][] => {
    const choices = choicesOf(field);
    const values = (answers[at] ?? []).map(
      (answer) => choices.find((each) => labelOf(each) === answer)?.const ?? answer,
    );
    const [first] = values;
    if (first === undefined) return [];
    if (field.type === 'array') return [[key, values.map(String)]];
    const numeric = (field.type === 'number' || field.type === 'integer') && Number.isFinite(Number(first));
    return [[key, numeric ? Number(first) : first]];
  });
  return Object.fromEntries(entries);
}

/** Turns the form that an MCP server asks an engine to show into questions, and their answers into its result. */
export function askForm(server: string, message: string, schema: FormSchema = {}) {
  const questions = Object.entries(schema.properties ?? {}).map(([name, field]) =>
    questionFor(field, `${message}\n${field.description ?? field.title ?? name}`, server),
  );
  const onlyConsent = questions.length === 0;
  return {
    questions: onlyConsent ? [questionFor({ type: 'boolean' }, message, server)] : questions,
    resultOf(reply: EngineReply) {
      if (!('answers' in reply) || (onlyConsent && reply.answers[0]?.[0] !== 'Yes')) return { action: 'decline' };
      return { action: 'accept', content: fillForm(schema, reply.answers) };
    },
  };
}
