import { parseDuration } from '#operations/duration';
import { objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { textAt } from '../fields.js';
import { hasFailed } from './nodes.js';
import type { Node } from './nodes.js';

const DEPENDENCY = /(!\s*)?([\w-]+)(?:\.(\w+))?/g;
/** The results in `depends` that a task's failure can satisfy. */
const EXPECTS = { Failed: ['Failed', 'AllFailed', 'AnySucceeded'], Error: ['Errored', 'AnySucceeded'] };

/** Go counts nanoseconds in 63 bits. */
const LONGEST_DURATION_MS = 2 ** 63 / 1e6;

export type TemplateOf = (node: Node) => JsonObject | undefined;

/** Finds a node's template in the workflow's spec, or among those that the controller copied from WorkflowTemplates. */
export function templatesOf(spec: JsonObject, status: JsonObject): TemplateOf {
  const own = new Map(objectsAt(spec.templates).map((template) => [textAt(template.name), template]));
  const stored = new Map(
    Object.entries(objectAt(status.storedTemplates)).map(([key, template]) => [
      key.split('/').slice(-2).join('/'),
      objectAt(template),
    ]),
  );
  return ({ library, template }) => stored.get(`${library}/${template}`) ?? own.get(template);
}

/** A step or task's nodes, of which a loop has several. */
function tasksIn(holder: Node): Node[] {
  return holder.parts
    .flatMap((part) => (part.type === 'StepGroup' ? part.parts : [part]))
    .filter((part) => !part.isHook);
}

const taskNameOf = ({ path }: Node): string | undefined => path.findLast((part) => part.startsWith('.'))?.slice(1);

function handledIn(holder: Node, template: JsonObject): Node[] {
  const steps = Array.isArray(template.steps) ? template.steps.flat() : undefined;
  const tasks = objectsAt(steps ?? objectAt(template.dag).tasks);
  const continueOn = new Map(tasks.map((task) => [textAt(task.name), objectAt(task.continueOn)]));
  const nodes = tasksIn(holder);
  const omitted = new Set(nodes.filter(({ phase }) => phase === 'Omitted').map(taskNameOf));
  const expected = new Set<string>();
  // A failure that kept a task from running still counts, although another task cleaned up after it.
  const blocking = new Set<string | undefined>();
  for (const { name, depends } of tasks) {
    for (const [, not, task, result] of (textAt(depends) ?? '').matchAll(DEPENDENCY)) {
      if (omitted.has(textAt(name))) {
        if (!not && (result ?? 'Succeeded') === 'Succeeded') blocking.add(task);
      } else if (!not) expected.add(`${task}.${result}`);
      else if ((result ?? 'Succeeded') === 'Succeeded') expected.add(`${task}.Failed`).add(`${task}.Errored`);
    }
  }
  return nodes.filter(hasFailed).filter((node) => {
    const name = taskNameOf(node);
    const erred = node.phase === 'Error';
    if (continueOn.get(name)?.[erred ? 'error' : 'failed'] === true) return true;
    return (
      !blocking.has(name) && EXPECTS[erred ? 'Error' : 'Failed'].some((result) => expected.has(`${name}.${result}`))
    );
  });
}

/** The failed nodes that their template carries on from, by `continueOn` or `depends`, with all that is inside them. */
export function handledFailures(nodes: Node[], templateOf: TemplateOf): Set<Node> {
  const handled = new Set<Node>();
  for (const node of nodes) {
    if (node.holder && handled.has(node.holder)) handled.add(node);
    const template =
      (node.type === 'Steps' || node.type === 'DAG') && tasksIn(node).some(hasFailed) && templateOf(node);
    if (template) for (const part of handledIn(node, template)) handled.add(part);
  }
  return handled;
}

/** Milliseconds in a `suspend.duration`: seconds, or Go's form, such as `1h30m`. Undefined for an expression. */
export function suspensionOf(duration: string): number | undefined {
  const parts = /^\d+$/.test(duration) ? [`${duration}s`] : duration.split(/(?<=[a-z])(?=\d)/);
  const total = parts.reduce((sum, part) => sum + (parseDuration(part) ?? NaN), 0);
  return total <= LONGEST_DURATION_MS ? total : undefined;
}
