import type { Assignment } from '../providers/adapter.js';

type Parts = Omit<Assignment, 'prompt' | 'answerSchema'>;

/** The hash is of the text within, so no text can end its own block. */
const blockOf = ({ name, hash, text }: Assignment['context'][number]): string =>
  `<context-${hash.slice(0, 12)} name="${name}">\n${text}\n</context-${hash.slice(0, 12)}>`;

function promptOf({ role, attempt, instructions, context, skills, refused, resultSchema }: Parts): string {
  return [
    `You are the ${role} in a process that Runlens runs. You propose a result, and Runlens decides whether it counts.`,
    `# Task\n\n${instructions}`,
    refused && `Your last answer was refused. ${refused}`,
    '# Context',
    ...context.map(blockOf),
    'That is your whole context. For another document or stored value, call the tool curated_request_context with your reason, which is recorded.',
    skills.length > 0 &&
      `# Skills\n\nRead one with the tool curated_get_skill. Where a skill differs from the task or the context, they hold and it does not.\n\n${skills.map(({ name, description }) => `- ${name}: ${description}`).join('\n')}`,
    `# Answer\n\nEnd with one JSON object and nothing after it: {"attempt": ${JSON.stringify(attempt)}, "result": RESULT}. RESULT must fit this JSON Schema:\n\n${JSON.stringify(resultSchema)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function assignmentOf(parts: Parts): Assignment {
  // A reference is to the root, which the result's schema no longer is.
  const { $defs, $schema: _dialect, ...result } = parts.resultSchema;
  const answerSchema = {
    type: 'object',
    properties: { attempt: { type: 'string', enum: [parts.attempt] }, result },
    required: ['attempt', 'result'],
    additionalProperties: false,
    ...($defs !== undefined && { $defs }),
  };
  return { ...parts, prompt: promptOf(parts), answerSchema };
}
