import { FOR_AGENTS } from '#access/task-caller';
import type { AgentProvider } from '#catalog/agent-definitions';
import type { Draft } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import { ROLES } from '#catalog/process-definitions';
import type { Action, ContextItem, Process } from '#catalog/process-definitions';
import { checkCommand, checkUse } from '#engine/plan/check-action';
import { checkWritten, writesOf } from '#engine/plan/check-reads';
import { usesAt } from '#engine/plan/template-uses';
import { isTemplate } from '#engine/templates';
import { COLLECTIONS } from '#operations/caller';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { checkSchema } from '../json-schema.js';
import { ADAPTERS } from '../providers/adapters.js';

function checkProvider(provider: AgentProvider): void {
  const { type, command = ADAPTERS[type].program, env = {}, supports } = provider;
  if (!command)
    throw new InputFault([], 'A provider of the type command needs one.', 'Add command: [program, argument, …].');
  if ([...command, ...Object.values(env)].some(isTemplate))
    throw new InputFault([], 'A provider takes no templates.', "Put what varies into the action's prompt.");
  if (supports && type !== 'command')
    throw new InputFault(['supports'], `What ${type} supports is known.`, 'Remove supports.');
  if (type === 'command' && (provider.flags ?? provider.roleFlags))
    throw new InputFault([], 'flags and roleFlags are for a vendor type.', 'Put the arguments into command.');
  checkCommand(Object.assign({}, provider, { command }));
}

function checkAction({ role, prompt, result, providers, collections = [], credentials = [] }: Action): void {
  const [lacking] = Object.entries({ role, prompt, result }).find(([, value]) => !value) ?? [];
  if (lacking)
    throw new InputFault(
      [],
      `An agent action needs a ${lacking}.`,
      'It takes a role, a prompt and the JSON Schema of its result.',
    );
  checkSchema(result!, ['result']);
  if (providers?.length === 0) throw new InputFault(['providers'], 'providers is empty.', 'Name one, or remove it.');
  const barred = collections.findIndex((slug) => COLLECTIONS.some((own) => own === slug) && !FOR_AGENTS.includes(slug));
  if (barred >= 0)
    throw new InputFault(
      ['collections', barred],
      `An agent cannot have the tools of ${collections[barred]}.`,
      `It can have those of ${FOR_AGENTS.join(', ')}.`,
    );
  const unplaced = credentials.findIndex(({ env }) => !env);
  if (unplaced >= 0)
    throw new InputFault(['credentials', unplaced], 'An agent gets a credential in a variable.', 'Name it with env.');
}

function checkItem(item: ContextItem, at: Path, { parameters = {}, elements = [] }: Process): void {
  const { document, file, store, property } = item;
  if ([document, file, store].filter((source) => source !== undefined).length !== 1)
    throw new InputFault(at, `${item.name} needs exactly one of document, file and store.`, 'Give it one.');
  if (property && !document) throw new InputFault([...at, 'property'], 'property is for a document.', 'Remove it.');
  const uses = usesAt({ document, file }, at);
  if (store)
    uses.push({
      path: ['store', ...store.split('.')],
      at: [...at, 'store'],
      template: '',
      optional: false,
      dynamic: false,
    });
  for (const use of uses) {
    checkUse(use, { process: Object.keys(parameters), loop: undefined });
    checkWritten(use, elements.flatMap(writesOf), use.at, item.name);
  }
}

function checkContract(process: Process, all: Draft): void {
  for (const role of ROLES) {
    const items = process.agentContext?.[role] ?? [];
    if (
      items.length > 0 &&
      !process.elements?.some(({ action }) => action && all.of('Action').withKey(action)?.role === role)
    )
      throw new InputFault(
        ['agentContext', role],
        `No task of the process has the role ${role}.`,
        "Use its action's role.",
      );
    items.forEach((item, i) => {
      const at = ['agentContext', role, i];
      if (items.findIndex(({ name }) => name.toLowerCase() === item.name.toLowerCase()) < i)
        throw new InputFault([...at, 'name'], `The ${role} is given two items called ${item.name}.`, 'Rename one.');
      checkItem(item, at, process);
    });
  }
}

export function checkAgents(definition: Definition, all: Draft): void {
  if (definition.kind === 'AgentProvider') checkProvider(definition);
  if (definition.kind === 'Action' && definition.type === 'agent') checkAction(definition);
  if (definition.kind === 'Process') checkContract(definition, all);
}
