import { redactorOf } from '#engine/decide/run-secrets';
import { stateOf } from '#engine/engine';
import type { Caller } from '#operations/caller';
import { Optional, Required, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted, fits } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import type { AgentServices } from '../agent-services.js';
import { storedText } from './context.js';

const MAX_REQUESTS = 200;

class RequestInput extends Budgeted {
  @Required(text(1000), 'Why the task needs it. It is recorded with the run.') reason!: string;
  @Optional(text(), 'An entity.') document?: string;
  @Optional(text(200), 'Of the document. Default: text.') property?: string;
  @Optional(text(), "A path in the run's store, in place of document.") store?: string;
  @Optional(text(200), 'The Markdown heading whose part is wanted.') section?: string;
}

export function taskOf({ task }: Caller, tool: string): NonNullable<Caller['task']> {
  if (task) return task;
  throw new Refusal(
    403,
    'NOT_IN_TASK',
    `${tool} works only within an agent task.`,
    'Call it with the token that the task was given.',
  );
}

export const curatedRequestContext: Operation<RequestInput, AgentServices> = {
  name: 'curated_request_context',
  description: 'Within an agent task: get a document or a stored value that your context lacks, and say why.',
  kind: 'write',
  idempotent: true,
  collection: 'portal',
  inTasks: true,
  // Only the run knows which parts of it are secrets.
  unshown: ['reason'],
  input: RequestInput,
  async handle({ reason, maxBytes, ...source }, caller, { engine, catalog, journal }) {
    const { run, attempt, rights } = taskOf(caller, 'curated_request_context');
    if ((source.document === undefined) === (source.store === undefined))
      throw invalid('It needs exactly one of document and store.', 'Give one.');
    const { store, secrets } = await engine.inTurn(run, async (held) => stateOf(held));
    const redactor = redactorOf(secrets);
    const answer = storedText(source, { catalog, rights, store, redactor });
    if (!fits(answer, maxBytes))
      throw invalid(
        `It has ${answer.bytes} bytes, which is more than maxBytes allows.`,
        'Name a section, or raise maxBytes.',
      );
    const own = (await journal.triesOf(run)).find((one) => one.attempt === attempt);
    if (own && own.requested.length >= MAX_REQUESTS)
      throw new Refusal(429, 'TOO_MANY_REQUESTS', `A task may ask ${MAX_REQUESTS} times.`, 'Work with what you have.');
    const { from, hash, bytes } = answer;
    await journal.note(run, attempt, 'ContextRequested', {
      from: redactor.text(from),
      hash,
      bytes,
      reason: redactor.text(reason),
    });
    return answer;
  },
};
