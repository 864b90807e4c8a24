import type { Definitions } from '#catalog/catalog';
import type { Defined } from '#catalog/definitions';
import { InputFault } from '#operations/parse-input';
import { suggest } from '#operations/suggest';
import { checkedPlan } from './check-process.js';
import type { Plan } from './plan.js';
import { usesIn } from './template-uses.js';

const plans = new WeakMap<Defined<'Process'>, Plan>();

/** Properties belong to the resource, which can change after the process was applied. */
function checkProperties(plan: Plan, { slug, properties = {} }: Defined<'Resource'>): void {
  const read = usesIn(plan).flatMap(({ path: [root, field, name], optional }) =>
    root === 'entity' && field === 'properties' && name && !optional ? [name] : [],
  );
  const written = plan.actions.flatMap(({ updateEntity }) => Object.keys(updateEntity?.properties ?? {}));
  const name = [...read, ...written].find(
    (one) => !Object.hasOwn(properties, one) && one !== 'size' && !one.includes('{'),
  );
  if (name === undefined) return;
  const message = `${plan.process.slug} uses the entity property ${name}, which the resource ${slug} does not declare.`;
  throw new InputFault(
    [],
    message,
    `${suggest(name, Object.keys(properties))} A new property is declared on the resource.`,
  );
}

/** The plan of a process as the catalog has it now. It is worked out again only when a part of it was replaced. */
export function planFor(process: Defined<'Process'>, all: Definitions): Plan {
  let plan = plans.get(process);
  if (!plan?.actions.every((action) => all.of('Action').withKey(action.slug) === action)) {
    plans.set(process, (plan = checkedPlan(process, all)));
  }
  return plan;
}

/** The plan for a start on an entity of the resource, or what is wrong with it. */
export function currentPlan(process: Defined<'Process'>, resource: string, all: Definitions): Plan | InputFault {
  try {
    const plan = planFor(process, all);
    checkProperties(plan, all.of('Resource').resolve(resource));
    return plan;
  } catch (error) {
    if (error instanceof InputFault) return error;
    throw error;
  }
}
