import type { ContextItem, ContextSource, Process, Role } from '#catalog/process-definitions';
import { StepFault, renderText } from '#engine/templates';
import type { Variables } from '#engine/templates';
import { Refusal } from '#operations/refusal';
import { MAX_CONTEXT_BYTES, fileText, missing, originOf, storedText } from './context.js';
import type { Shelf } from './context.js';
import type { Given } from './journal.js';

export function itemsFor({ agentContext }: Process, role: Role): ContextItem[] {
  return agentContext?.[role] ?? [];
}

export function rendered(item: ContextItem, variables: Variables): ContextSource {
  const { document, file } = item;
  try {
    return Object.assign({}, item, {
      document: document && renderText(document, variables),
      file: file && renderText(file, variables),
    });
  } catch (error) {
    throw error instanceof StepFault ? missing(error.message, 'Give that value.') : error;
  }
}

export const canGoWithout = ({ required }: ContextItem, { code }: Refusal): boolean =>
  !required && code === 'CONTEXT_MISSING';

export function refusalOver({ name }: ContextItem, role: Role, error: Refusal): Refusal {
  return new Refusal(error.status, error.code, `The ${role} needs ${name}. ${error.message}`, error.hint);
}

/** All that the contract gives a role, in its order. It throws a Refusal if a required item is missing. */
export async function gather(
  process: Process,
  role: Role,
  variables: Variables,
  folder: string,
  shelf: Shelf,
): Promise<(Given & { name: string; text?: string })[]> {
  const given: (Given & { name: string; text?: string })[] = [];
  for (const item of itemsFor(process, role)) {
    try {
      const source = rendered(item, variables);
      const text =
        source.file === undefined ? storedText(source, shelf) : await fileText(source, folder, shelf.redactor);
      given.push({ name: item.name, ...text });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!canGoWithout(item, error)) throw refusalOver(item, role, error);
      given.push({ name: item.name, from: originOf(item), hash: null, bytes: 0 });
    }
  }
  if (given.reduce((sum, { bytes }) => sum + bytes, 0) <= MAX_CONTEXT_BYTES) return given;
  throw new Refusal(400, 'CONTEXT_INVALID', `The context of the ${role} is larger than 1 MiB.`, 'Give it sections.');
}
