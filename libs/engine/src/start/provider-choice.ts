import type { Definitions } from '#catalog/catalog';
import type { Action, Credential } from '#catalog/process-definitions';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import { mergeHint } from './start-request.js';
import type { Blocker, StartRequest } from './start-request.js';

/** The providers that an agent action may run on. Its default is the first of its own list, or the only one there is. */
export function providersFor(
  { providers }: Action,
  catalog: Definitions,
): { providers: string[]; defaultProvider?: string } {
  const all = catalog.of('AgentProvider');
  const allowed = providers?.filter((slug) => all.withKey(slug)) ?? all.sorted().map(({ slug }) => slug);
  return { providers: allowed, defaultProvider: providers || allowed.length === 1 ? allowed[0] : undefined };
}

/** The action's own, and those of the provider that it runs on. */
export function credentialsOf(action: Action, provider: string | undefined, catalog: Definitions): Credential[] {
  const own = action.credentials ?? [];
  return provider ? [...own, ...(catalog.of('AgentProvider').withKey(provider)?.credentials ?? [])] : own;
}

/** The provider of each agent task, by slug. `idOf` gives the element that a name stands for. */
export function chooseProviders(
  { values, spelling, fillDefaults }: StartRequest,
  plan: Plan,
  skipped: string[],
  catalog: Definitions,
  idOf: (name: string) => string | undefined,
): { providers: Record<string, string>; blockers: Blocker[] } {
  const isAgent = ({ action }: { action: Action }): boolean => action.type === 'agent';
  const ids = tasksOf(plan)
    .filter(isAgent)
    .map(({ node }) => node.id);
  const [given, providers, blockers] = [new Map<string, unknown>(), new Map<string, string>(), [] as Blocker[]];
  const merge = (task: string, value: unknown): string => mergeHint(spelling, [spelling.providers, task], value);
  for (const [name, value] of Object.entries(values.providers)) {
    if (value === null || value === '') continue;
    if (ids.includes(idOf(name) ?? '')) given.set(idOf(name)!, value);
    else {
      const hint = `${ids.length > 0 ? `${suggest(name, ids)} ` : ''}${merge(name, null)}`;
      blockers.push({ code: 'PARAMETER_INVALID', field: name, message: `${quote(name)} is not an agent task.`, hint });
    }
  }
  for (const { node, action } of tasksOf(plan, skipped).filter(isAgent)) {
    const { providers: allowed, defaultProvider: fallback } = providersFor(action, catalog);
    const wanted = given.get(node.id) ?? (fillDefaults ? fallback : undefined);
    const found =
      typeof wanted === 'string' && catalog.of('AgentProvider').find(wanted, ({ slug }) => allowed.includes(slug));
    if (found) {
      providers.set(node.id, found.slug);
      continue;
    }
    const choice = `It may run on: ${allowed.slice(0, 30).join(', ')}.${fallback ? ` Its default is ${fallback}.` : ''}`;
    blockers.push({
      code: 'AGENT_PROVIDER_MISSING',
      field: node.id,
      message: `The agent task ${node.id} ${wanted === undefined ? 'needs a provider' : `cannot run on ${quote(wanted)}`}.`,
      hint: allowed[0] ? `${choice} ${merge(node.id, allowed[0])}` : 'An admin has to define an AgentProvider for it.',
    });
  }
  return { providers: Object.fromEntries(providers), blockers };
}
