import type { Answers } from '../../core/question.ts';
import { type FormSchema, fillForm, questionFor } from '../process/elicitation.ts';

/** An agent's form as questions, and the way back from their answers. */
export function readForm(message: string, schema: FormSchema) {
  const fields = Object.entries(schema.properties ?? {});
  // With several questions, the message is either a line for each or an introduction to all.
  const lines = fields.length === 1 ? [message] : message.split('\n');
  const questions = fields.map(([key, field], at) => {
    const asked = lines.length === fields.length ? [lines[at]] : [at === 0 && message, field.title ?? key];
    const words = [...new Set([...asked, field.description])].filter(Boolean).join('\n');
    return questionFor(field, words, field.title ?? undefined);
  });

  /** `typed` repeats the answers that are none of a field's choices, which an agent may drop. */
  function fill(answers: Answers) {
    const typed = questions.flatMap(({ question, options }, at) =>
      (answers[at] ?? [])
        .filter((answer) => options.length > 0 && !options.some(({ label }) => label === answer))
        .map((answer) => `My answer to "${question}": ${answer}`),
    );
    return { content: fillForm(schema, answers), typed };
  }

  return { questions, fill };
}
