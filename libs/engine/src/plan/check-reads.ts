import type { Action, Element } from '#catalog/process-definitions';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { actionOf } from './plan.js';
import type { Plan } from './plan.js';
import { comparisonsOf } from './template-reads.js';
import { actionUses, elementUses } from './template-uses.js';
import type { Use } from './template-uses.js';

const RESPONSES: Record<Action['type'], { fields: string[]; output?: string }> = {
  http: { fields: ['status', 'headers', 'body'], output: 'What the service answered is response.body.' },
  command: { fields: ['exitCode', 'stdout', 'body'], output: 'What the command printed is response.stdout.' },
  agent: { fields: ['result', 'provider', 'usage'], output: 'What the agent proposed is response.result.' },
  plan: { fields: [] },
  noop: { fields: [] },
};

interface Write {
  path: string;
  /** A decision writes nothing but one of these. */
  answers?: string[];
  secret?: boolean;
}

export function writesOf({ id, to, answers, repair, store = [] }: Element): Write[] {
  if (repair) return ['reason', 'round', 'open'].map((key) => ({ path: `${repair.to}.${key}` }));
  if (answers) return [{ path: to ?? id, answers }];
  return to ? [{ path: to }] : store.filter(({ op }) => op !== 'delete');
}

export function checkResponseUse({ path: [root, field] }: Use, { type }: Action, at: Path): void {
  const { fields, output } = RESPONSES[type];
  if (root !== 'response' || field === undefined || fields.includes(field)) return;
  throw new InputFault(
    at,
    `A template reads response.${field}, which the response of an action of type ${type} does not have.`,
    output ? `${output} ${suggest(field, fields)}` : 'It answers nothing. Read another value.',
  );
}

/** The writes that can give the use its value: those at its path, above it or below it. */
function writesFor({ path }: Use, writes: Write[]): Write[] {
  const keys = path.slice(1);
  // Liquid answers `size` for any object.
  if (keys.at(-1) === 'size') keys.pop();
  const read = keys.map((key) => `${key}.`).join('');
  return writes.filter((write) => read.startsWith(`${write.path}.`) || `${write.path}.`.startsWith(read));
}

export function checkWritten(use: Use, writes: Write[], at: Path, reader: string): void {
  const [root, key = 'size'] = use.path;
  if (root !== 'store' || key === 'size' || writesFor(use, writes).length > 0) return;
  const path = use.path.slice(1).join('.');
  const written = new Set(writes.map((write) => write.path));
  throw new InputFault(
    at,
    `${reader} reads store.${path}, which nothing in the process writes.`,
    written.size > 0 ? suggest(path, written) : "Write it with a task's store rule, a template or a decision.",
  );
}

function checkAnswers(use: Use, writes: Write[], at: Path): void {
  const path = use.path.join('.');
  const own = use.path[0] === 'store' ? writesFor(use, writes) : [];
  if (own.length === 0 || !own.every((write) => write.answers && `store.${write.path}` === path)) return;
  const answers = [...new Set(own.flatMap((write) => write.answers ?? []))];
  const wrong = comparisonsOf(use.template).find(
    (one) => one.path === path && !answers.some((answer) => answer === one.value),
  );
  if (!wrong) return;
  throw new InputFault(
    at,
    `A template compares ${path} with ${quote(wrong.value)}, which is not an answer of its decision.`,
    `Write one of ${answers.map((answer) => JSON.stringify(answer)).join(', ')}, in quotes and in that letter case.`,
  );
}

/**
 * Refuses reads that can never give what their author meant. Only `apply` asks this: such a read fails or misroutes one
 * step, which is no reason to refuse every start of a process that is already stored.
 */
export function checkReads(plan: Plan): void {
  const writes = [...plan.nodes.values()].flatMap(({ element }) => writesOf(element));
  for (const node of plan.nodes.values()) {
    const action = actionOf(plan, node);
    for (const use of elementUses(node.element)) {
      const at = [...node.path, ...use.at];
      if (action) checkResponseUse(use, action, at);
      checkWritten(use, writes, at, 'A template');
      checkAnswers(use, writes, at);
    }
    // An action serves many processes, so it may allow for keys and answers that this one lacks.
    for (const use of action ? actionUses(action) : []) {
      if (!use.optional) checkWritten(use, writes, [...node.path, 'action'], `The action ${action?.slug}`);
    }
  }
}
