import type { Definitions, Draft } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { Element, ElementType, Process } from '#catalog/process-definitions';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { Refusal, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { zoneNamed } from '#operations/window';
import { checkAction, checkApproval, checkParameters, checkUse } from './check-action.js';
import { checkBranches } from './check-branches.js';
import { checkReads } from './check-reads.js';
import { checkRepair } from './check-repair.js';
import type { Node } from './graph.js';
import { actionOf, pin, planOf } from './plan.js';
import type { Plan } from './plan.js';
import { actionUses, elementUses } from './template-uses.js';

type Field = keyof Element;

/** Each type needs exactly one field of each group in `needs`, and may have those in `may`. */
const FORMS: Record<ElementType, { needs: Field[][]; may: Field[] }> = {
  task: { needs: [['action']], may: ['next', 'with', 'store', 'approval', 'mutates', 'tolerateFailure', 'skippable'] },
  exclusive: { needs: [['cases']], may: ['next'] },
  parallel: { needs: [], may: ['next', 'join', 'on'] },
  loop: { needs: [['body'], ['count', 'over', 'repair']], may: ['next', 'tolerateFailure', 'skippable'] },
  template: { needs: [['template'], ['to']], may: ['next'] },
  timer: { needs: [['delay', 'schedule']], may: ['next', 'skippable'] },
  decision: { needs: [['answers']], may: ['next', 'question', 'to', 'deciders'] },
  error: { needs: [], may: ['message'] },
  end: { needs: [], may: [] },
};

/** Runs a check of a part of the definition, and places its faults under that part. */
function under<Result>(prefix: Path, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new InputFault([...prefix, ...(error instanceof InputFault ? error.path : [])], error.message, error.hint);
  }
}

function exactlyOne(holder: object, fields: string[], what: string, at: Path = []): void {
  if (fields.filter((field) => (holder as Record<string, unknown>)[field] !== undefined).length === 1) return;
  throw new InputFault(
    at,
    `${what} needs ${fields.length > 1 ? 'exactly one of ' : ''}${fields.join(', ')}.`,
    fields.length > 1 ? `Give it ${fields.join(' or ')}, and no more than one.` : `Add ${fields[0]}.`,
  );
}

function checkForm(element: Element): void {
  const { type, id, cases = [], store = [], schedule, answers } = element;
  const { needs, may } = FORMS[type];
  const allowed: string[] = ['id', 'type', 'name', 'description', ...needs.flat(), ...may];
  const [stray] =
    Object.entries(element).find(([field, value]) => value !== undefined && !allowed.includes(field)) ?? [];
  if (stray)
    throw new InputFault(
      [stray],
      `An element of type ${type} has no field ${stray}.`,
      `It takes: ${allowed.join(', ')}.`,
    );
  for (const fields of needs) exactlyOne(element, fields, `The ${type} ${id}`);
  cases.forEach(({ when, status }, i) =>
    exactlyOne({ when, status: status?.[0] }, ['when', 'status'], 'A case', ['cases', i]),
  );
  checkApproval(element.approval);
  const empty = store.findIndex(({ op, value }) => op !== 'delete' && value === undefined);
  if (empty >= 0) {
    const hint = `Give it one. Empty text is "{{ '' }}", and null is "{{ nil }}".`;
    throw new InputFault(['store', empty], `A rule with op ${store[empty]!.op} needs a value.`, hint);
  }
  if (answers && new Set(answers.map((answer) => answer.toLowerCase())).size < Math.max(2, answers.length)) {
    throw new InputFault(['answers'], 'A decision needs two or more different answers.', 'Mend the list.');
  }
  if (schedule) {
    const { weekday, dayOfMonth, everyDays } = schedule;
    exactlyOne({ weekday: weekday?.[0], dayOfMonth, everyDays }, ['weekday', 'dayOfMonth', 'everyDays'], 'A schedule', [
      'schedule',
    ]);
    under(['schedule', 'timezone'], () => zoneNamed(schedule.timezone));
  }
}

function checkNode(plan: Plan, node: Node): void {
  const { element, before, loop, id } = node;
  if ((element.join ?? element.on) && before.length < 2) {
    throw new InputFault(
      [],
      `The join ${id} has nothing to join.`,
      'Lead two or more elements to it, or remove join and on.',
    );
  }
  if (element.type === 'parallel' && before.length > 1 && !element.join) {
    throw new InputFault(
      [],
      `Several elements lead to ${id}, and it does not say what to wait for.`,
      'Add join: all, or join: any.',
    );
  }
  if (
    element.cases?.some(({ status }) => status) &&
    !before.some((from) => ['task', 'loop'].includes(from.element.type))
  ) {
    throw new InputFault(
      ['cases'],
      `${id} tests a status, but no task or loop leads straight to it.`,
      'Put it right after one.',
    );
  }
  checkRepair(node);
  const roots = { process: Object.keys(plan.process.parameters ?? {}), ...(loop && { loop: undefined }) };
  const action = actionOf(plan, node);
  const parameters = Object.keys(action?.parameters ?? {});
  for (const use of elementUses(element)) {
    checkUse(use, use.at[0] === 'store' ? { ...roots, action: parameters, response: undefined } : roots);
  }
  for (const name of Object.keys(element.with ?? {})) {
    if (!parameters.includes(name))
      throw new InputFault(
        ['with', name],
        `The action ${action?.slug} has no parameter ${quote(name)}.`,
        suggest(name, parameters),
      );
  }
  for (const use of action ? actionUses(action) : []) {
    try {
      checkUse(use, { ...roots, action: parameters, response: undefined });
    } catch (error) {
      if (!(error instanceof InputFault)) throw error;
      throw new InputFault(['action'], `In the action ${action?.slug}: ${error.message}`, error.hint);
    }
  }
}

/** The process's plan. It throws an InputFault for the first thing that is wrong with it. */
export function checkedPlan(process: Process, all: Definitions): Plan {
  checkParameters(process.parameters);
  process.elements?.forEach((element, i) => under(['elements', i], () => checkForm(element)));
  const plan = planOf(under(['elements'], () => pin(process, all)));
  for (const node of plan.nodes.values()) under(node.path, () => checkNode(plan, node));
  checkBranches(plan, plan.top);
  return plan;
}

/** The checks of `apply` that need to know how processes run. A changed action must still suit those that use it. */
export function checkDefinition(definition: Definition, all: Draft): void {
  if (definition.kind === 'Process' && definition.elements) {
    if (definition.elements.length === 0)
      throw new InputFault(
        ['elements'],
        'elements is empty.',
        'Add one, or remove the field if another system runs the process.',
      );
    checkReads(checkedPlan(definition, all));
  }
  if (definition.kind !== 'Action') return;
  checkAction(definition);
  for (const process of all.of('Process').all()) {
    if (!process.elements?.some(({ action }) => action === definition.slug) || all.changes.has(process.uuid)) continue;
    try {
      checkReads(checkedPlan(process, all));
    } catch (error) {
      if (!(error instanceof InputFault)) throw error;
      throw new InputFault(
        [],
        `It would break the process ${process.slug}. ${error.message}`,
        `${error.hint} Apply both together.`,
      );
    }
  }
}
