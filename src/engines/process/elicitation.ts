import type { EngineReply } from '../../core/engine.ts';
import type { Question } from '../../core/question.ts';

interface Choices {
  enum?: string[];
  oneOf?: { const: string }[];
  anyOf?: { const: string }[];
}
interface Field extends Choices {
  type?: string;
  title?: string;
  description?: string;
  items?: Choices;
}
export interface FormSchema {
  properties?: Record<string, Field>;
}

function labelsOf(field: Field): string[] {
  if (field.type === 'boolean') return ['Yes', 'No'];
  const choices = field.items ?? field;
  return choices.enum ?? (choices.oneOf ?? choices.anyOf ?? []).map((choice) => choice.const);
}

function fieldValue({ type }: Field, picked: string[] = []): unknown {
  if (type === 'array') return picked;
  if (type === 'boolean') return picked[0] === 'Yes';
  return type === 'number' || type === 'integer' ? Number(picked[0]) : picked[0];
}

/** Turns the form that an MCP server asks an engine to show into questions, and their answers into its result. */
export function askForm(server: string, message: string, schema: FormSchema = {}) {
  const fields = Object.entries(schema.properties ?? {});
  const ask = (text: string, field: Field): Question => ({
    header: server,
    question: text,
    options: labelsOf(field).map((label) => ({ label })),
    multiSelect: field.type === 'array',
  });
  const questions = fields.map(([name, field]) =>
    ask(`${message}\n${field.description ?? field.title ?? name}`, field),
  );
  return {
    // A form with no fields asks for consent.
    questions: fields.length ? questions : [ask(message, { type: 'boolean' })],
    resultOf(reply: EngineReply) {
      if (!('answers' in reply) || (!fields.length && reply.answers[0]?.[0] !== 'Yes')) return { action: 'decline' };
      const values = fields.map(([name, field], index) => [name, fieldValue(field, reply.answers[index])]);
      return { action: 'accept', content: Object.fromEntries(values) };
    },
  };
}
