import type { Action } from '#catalog/process-definitions';
import type { Outcome } from '#engine/decide/tasks';
import { DEFAULT_RESPONSE_BYTES } from '#engine/actions/job';
import { shorten } from '#evidence/clean';
import type { Redactor } from '#evidence/redactor';
import { isObject, jsonBytes } from '#operations/json';
import { misfitOf } from '../json-schema.js';
import type { Heard } from './converse.js';
import type { Try } from './journal.js';

const REASON_LENGTH = 2000;
/** The exit code tells a later reader that the agent has run, and so may have done part of its work. */
const AFTER_WORK = { kind: 'failure', status: 'Failed', exitCode: 0 } as const;

export interface Verdict {
  verdict: NonNullable<Try['verdict']>;
  reason?: string;
  outcome: Outcome;
}

/** Why the agent's proposal does not count, if it does not. */
function objectionTo(answer: Heard['answer'], attempt: string, action: Action): string | undefined {
  const { result: schema, maxResponseBytes = DEFAULT_RESPONSE_BYTES } = action;
  const value = answer?.value;
  if (!answer)
    return 'It ended without a result. From a command, that is one line: {"type": "result", "attempt": …, "result": …}.';
  if (!isObject(value) || value.result === undefined) return 'It is not an object with attempt and result.';
  if (value.attempt !== attempt) return `It does not carry the current attempt, ${attempt}.`;
  if (jsonBytes(value.result) > maxResponseBytes) return `It is larger than ${maxResponseBytes} bytes.`;
  const misfit = misfitOf(schema!, value.result, 'result');
  return misfit && `It does not fit the schema: ${misfit}`;
}

/** The agent proposes, and this decides. */
export function judge(
  { exit, answer, error, usage }: Heard,
  attempt: string,
  action: Action,
  provider: string,
  redactor: Redactor,
): Verdict {
  if (exit.kind === 'unknown' || exit.kind === 'absent') return { verdict: 'interrupted', outcome: exit };
  if (exit.kind === 'failure' && exit.effectUnknown) return { verdict: 'interrupted', outcome: exit };
  if (exit.kind === 'failure' || error !== undefined) {
    const ending = exit.kind === 'failure' ? exit : undefined;
    const message = [error, ending?.message].filter(Boolean).join('\n');
    return { verdict: 'failed', outcome: { ...(ending ?? AFTER_WORK), message } };
  }
  const objection = objectionTo(answer, attempt, action);
  if (objection) {
    // It quotes the agent's own names. Masked before it is cut, because half of a secret is not found.
    const reason = shorten(redactor.text(objection), REASON_LENGTH);
    const message = `The agent's answer was refused. ${reason}`;
    return { verdict: 'refused', reason, outcome: { ...AFTER_WORK, message } };
  }
  const { result } = answer!.value as { result: unknown };
  return { verdict: 'accepted', outcome: { kind: 'success', response: { result, provider, usage: usage ?? null } } };
}
