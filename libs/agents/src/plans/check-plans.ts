import type { Definitions } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { PlanRules } from '#catalog/plans/plan-rules';
import { ROLES } from '#catalog/process-definitions';
import type { Process } from '#catalog/process-definitions';
import { pin } from '#engine/plan/plan';
import { InputFault } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';

/** A slip in a name would make a rule hold for nothing, and every plan pass. */
function checkRules(
  { restsOn, process, complete: { covered = {}, settled = {} } = {} }: PlanRules,
  all: Definitions,
): void {
  if (restsOn.length === 0 || Object.values(settled).some((statuses) => statuses.length === 0))
    throw new InputFault(
      ['plan'],
      'A list under plan is empty.',
      'Name a relation in restsOn, and a status in settled.',
    );
  const names = {
    Resource: [...Object.entries(covered).flat(), ...Object.keys(settled)],
    Process: process ? [process] : [],
  };
  for (const kind of ['Resource', 'Process'] as const) {
    const unknown = names[kind].find((slug) => !all.of(kind).withKey(slug));
    if (unknown === undefined) continue;
    const slugs = all
      .of(kind)
      .all()
      .map(({ slug }) => slug);
    throw new InputFault(['plan'], `${kind} ${quote(unknown)} is not defined.`, suggest(unknown, slugs));
  }
}

function checkProcess(process: Process, all: Definitions): void {
  const { agentContext = {} } = process;
  for (const role of ROLES) {
    const odd = (agentContext[role] ?? []).findIndex(
      (own) => own.basis && (!own.document || own.property || own.section),
    );
    if (odd >= 0)
      throw new InputFault(
        ['agentContext', role, odd],
        'basis takes a document, and no property or section.',
        'Name the plan alone.',
      );
  }
  const { actions } = pin(process, all);
  const recordsPlanned =
    actions.some(({ plan }) => plan === 'record') && actions.some(({ role }) => role === 'planner');
  if (!recordsPlanned || agentContext.planner?.some(({ basis }) => basis)) return;
  throw new InputFault(
    [],
    `${process.slug} records a plan, and its planner is not given what that rests on.`,
    "Add to agentContext.planner: {name: basis, document: '{{ entity.uuid }}', basis: true}.",
  );
}

export function checkPlans(definition: Definition, all: Definitions): void {
  if (definition.kind === 'Resource' && definition.plan) checkRules(definition.plan, all);
  if (definition.kind === 'Process') checkProcess(definition, all);
  if (definition.kind === 'Action' && definition.type === 'plan' && !definition.plan)
    throw new InputFault([], 'A plan action says what it does.', 'Add plan: check, or plan: record.');
}
