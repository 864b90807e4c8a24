import type { Definitions } from '#catalog/catalog';
import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { actionOf, isSkippable, tasksOf } from '../plan/plan.js';
import type { Plan } from '../plan/plan.js';
import { contextReads, usesIn } from '../plan/template-uses.js';
import { checkForm } from './check-form.js';
import type { Form } from './check-form.js';
import { ANY_VALUE, REPLACE_IT, holdsPlaceholder } from './placeholders.js';
import { chooseProviders } from './provider-choice.js';
import { mergeHint } from './start-request.js';
import type { Blocker, StartRequest, StartValues } from './start-request.js';

const MAX_VALUE_BYTES = 1024 * 1024;

/** Checks what a start was given, and leaves it in its one spelling in `values`. */
export class ValueCheck {
  readonly blockers: Blocker[] = [];
  readonly values: StartValues & { providers: Record<string, string> };

  constructor(
    private readonly request: StartRequest,
    private readonly plan: Plan,
    private readonly catalog: Definitions,
  ) {
    const { values, spelling } = request;
    const skipped = this.skipped();
    const parameters = this.form({
      declared: plan.process.parameters ?? {},
      given: values.parameters,
      path: [spelling.parameters],
    });
    const { providers, blockers } = chooseProviders(request, plan, skipped, catalog, (name) => this.idOf(name));
    this.values = { parameters, actions: this.actions(skipped), context: values.context, skipped, providers };
    this.context(skipped);
    this.blockers.push(...blockers);
    if (jsonBytes(values) > MAX_VALUE_BYTES) {
      this.add(
        'PARAMETER_INVALID',
        undefined,
        `The values of a start may hold ${MAX_VALUE_BYTES / 2 ** 20} MB.`,
        'Pass a reference to large data.',
      );
    }
  }

  private add(code: Blocker['code'], field: string | undefined, message: string, hint: string): void {
    this.blockers.push({ code, message, hint, field });
  }

  private idOf(name: string): string | undefined {
    const { nodes } = this.plan;
    return nodes.has(name) ? name : [...nodes.keys()].find((id) => id.toLowerCase() === name.toLowerCase());
  }

  private skipped(): string[] {
    const { plan, request } = this;
    if (request.values.skipped.length === 0) return [];
    const allowed = [...plan.nodes.values()].filter((node) => isSkippable(plan, node)).map(({ id }) => id);
    const valid = allowed.filter((id) => request.values.skipped.some((name) => this.idOf(name) === id));
    for (const name of request.values.skipped) {
      const id = this.idOf(name);
      if (id !== undefined && allowed.includes(id)) continue;
      const message = id ? `The element ${id} cannot be skipped.` : `There is no element ${quote(name)} to skip.`;
      const choice = allowed.length > 0 ? `These can be: ${allowed.slice(0, 30).join(', ')}.` : 'None can be.';
      this.add(
        'SKIP_INVALID',
        name,
        message,
        `${choice} ${mergeHint(request.spelling, [request.spelling.skipped], valid)}`,
      );
    }
    return valid;
  }

  private actions(skipped: string[]): StartValues['actions'] {
    const { plan, request } = this;
    const { spelling } = request;
    const given = new Map<string, JsonObject>();
    for (const [name, values] of Object.entries(request.values.actions)) {
      const node = plan.nodes.get(this.idOf(name) ?? '');
      if (node && actionOf(plan, node)) {
        given.set(node.id, values);
        continue;
      }
      const tasks = suggest(
        name,
        tasksOf(plan).map((task) => task.node.id),
      );
      this.add(
        'PARAMETER_INVALID',
        name,
        `There is no task ${quote(name)}.`,
        `${tasks} ${mergeHint(spelling, [spelling.actions, name], null)}`,
      );
    }
    const left = new Set(tasksOf(plan, skipped).map(({ node }) => node.id));
    const checked = tasksOf(plan).flatMap(({ node: { id, element }, action }) => {
      if (!action.parameters && !given.has(id)) return [];
      const values = this.form({
        declared: action.parameters ?? {},
        given: given.get(id) ?? {},
        path: [spelling.actions, id],
        task: id,
        fixed: element.with,
        skipped: !left.has(id),
      });
      return left.has(id) && Object.keys(values).length > 0 ? [[id, values] as const] : [];
    });
    return Object.fromEntries(checked);
  }

  private form(form: Form): JsonObject {
    const { values, blockers } = checkForm(form, this.request, this.catalog);
    this.blockers.push(...blockers);
    return values;
  }

  private context(skipped: string[]): void {
    const { values, spelling } = this.request;
    const needed = usesIn(this.plan, { skipped }).filter(({ optional }) => !optional);
    for (const { name: path, keys, isList } of contextReads(needed)) {
      const found = keys.reduce<unknown>(
        (holder, key) =>
          typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key)
            ? (holder as JsonObject)[key]
            : undefined,
        values.context,
      );
      const isPlaceholder = holdsPlaceholder(found, ANY_VALUE);
      if (found !== undefined && found !== null && !isPlaceholder) continue;
      this.add(
        'CONTEXT_MISSING',
        path,
        `A template reads context.${path}, which ${isPlaceholder ? 'still holds the placeholder from a hint' : 'was not given'}.`,
        `${REPLACE_IT} ${mergeHint(spelling, [spelling.context, ...keys], isList ? [ANY_VALUE] : ANY_VALUE)}`,
      );
    }
  }
}
