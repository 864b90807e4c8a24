import { misfit } from '#catalog/definition-parts';
import type { Action, Approval, Parameter } from '#catalog/process-definitions';
import { isSecretName } from '#evidence/secret-patterns';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { isTemplate } from '../templates.js';
import { checkResponseUse } from './check-reads.js';
import { actionUses } from './template-uses.js';
import type { Use } from './template-uses.js';

const ONLY_FOR: Partial<Record<keyof Action, Action['type']>> = {
  request: 'http',
  probe: 'http',
  command: 'command',
  env: 'command',
  cwd: 'command',
  role: 'agent',
  prompt: 'agent',
  result: 'agent',
  providers: 'agent',
  collections: 'agent',
  skills: 'agent',
  continues: 'agent',
  plan: 'plan',
};
const FIXED_ORIGIN = /^https?:\/\/[^/?#{\\]+(?:[/?]|$)/i;
/** Variables that decide which code a command runs. */
const LOADS_CODE = /^(?:PATH|LD_\w+|DYLD_\w+|NODE_OPTIONS|NODE_PATH|BASH_ENV|ENV|PYTHONPATH|PERL5OPT|RUBYOPT)$/i;

const FIELDS: Record<string, readonly string[]> = {
  entity: ['uuid', 'slug', 'name', 'resource', 'team', 'owner', 'status', 'properties'],
  run: ['uuid', 'attempt', 'initiator', 'idempotencyKey'],
  loop: ['item', 'index', 'first', 'last', 'count', 'parent'],
};

/** Holds a read to the variables that exist where it stands. For each, `roots` gives its fields if they are known. */
export function checkUse(
  { path: [root = '', field], at }: Use,
  roots: Record<string, readonly string[] | undefined>,
  prefix: Path = [],
): void {
  const all: typeof roots = {
    process: undefined,
    context: undefined,
    entity: undefined,
    store: undefined,
    run: undefined,
    ...roots,
  };
  if (!Object.hasOwn(all, root)) {
    throw new InputFault(
      [...prefix, ...at],
      `A template reads ${quote(root)}, which does not exist here.`,
      suggest(root, Object.keys(all)),
    );
  }
  const fields = all[root] ?? FIELDS[root];
  if (field !== undefined && fields && !fields.includes(field)) {
    const hint = root === 'entity' ? `Properties are read as entity.properties.${field}. ` : '';
    throw new InputFault(
      [...prefix, ...at],
      `A template reads ${root}.${field}, which is not declared.`,
      hint + suggest(field, fields),
    );
  }
}

export function checkParameters(parameters: Record<string, Parameter> = {}, at = 'parameters'): void {
  for (const [name, parameter] of Object.entries(parameters)) {
    const refuse = (message: string, hint: string): never => {
      throw new InputFault([at, name], `The parameter ${name} ${message}.`, hint);
    };
    if (parameter.type === 'enum' && !parameter.values?.length)
      refuse('is an enum without values', 'List them in values.');
    if (parameter.default === undefined) {
      if (parameter.readOnly) refuse('is read-only but has no default', 'Give it one.');
      continue;
    }
    if (parameter.type === 'secret')
      refuse('is a secret with a default', 'Definitions are stored in the clear. Use a credential.');
    const expected = misfit(parameter.default, parameter);
    if (expected) refuse(`has a default that is not ${expected}`, 'Mend or quote the default.');
  }
}

export function checkApproval(approval: Approval | undefined): void {
  const named = new Set(approval?.users).size;
  if (!approval || approval.teams?.length || named === 0 || named >= approval.required) return;
  throw new InputFault(
    ['approval', 'required'],
    `The approval needs ${approval.required} people, but names only ${named}.`,
    'Name more users or a team, or lower required.',
  );
}

function checkHttp({ request, probe, credentials = [] }: Action): void {
  if (!request) throw new InputFault([], 'An http action needs a request.', 'Add request: {method: POST, url: …}.');
  if (request.body !== undefined && request.form)
    throw new InputFault(['request'], 'A request has a body or a form, not both.', 'Remove one.');
  if ((request.body !== undefined || request.form) && /^(?:GET|HEAD)$/.test(request.method)) {
    throw new InputFault(['request'], `A ${request.method} request has no body.`, 'Set method, such as POST.');
  }
  for (const [field, call] of Object.entries({ request, probe })) {
    if (!call) continue;
    const at = [field, 'url'];
    if (!/^(?:https?:\/\/|\{\{)/i.test(call.url) || (!isTemplate(call.url) && !URL.canParse(call.url))) {
      throw new InputFault(at, `${quote(call.url)} is not an http or https URL.`, 'Write the whole URL.');
    }
    if (credentials.length > 0 && !FIXED_ORIGIN.test(call.url)) {
      throw new InputFault(
        at,
        'A template could change where the credentials are sent.',
        'Write the scheme, host and port out, followed by /.',
      );
    }
    const [host] =
      Object.entries(call.headers ?? {}).find(([name, value]) => /^host$/i.test(name) && isTemplate(value)) ?? [];
    if (credentials.length > 0 && host) {
      throw new InputFault(
        [field, 'headers', host],
        'A template could change where the credentials are sent.',
        `Write the ${host} header out, or remove it.`,
      );
    }
    checkNoSecrets(call.headers, [field, 'headers']);
  }
}

function checkNoSecrets(values: Record<string, string> = {}, at: Path): void {
  for (const [name, value] of Object.entries(values)) {
    if (isTemplate(name)) throw new InputFault([...at, name], 'A template cannot stand in this name.', 'Write it out.');
    if (isSecretName(name) && !isTemplate(value)) {
      throw new InputFault(
        [...at, name],
        `${name} seems to hold a secret.`,
        'Store it with runlens secret set, and name it under credentials.',
      );
    }
  }
}

/** A path may hold spaces, so only what reads as a command line is refused. */
function checkProgram(program: string): void {
  const line = program.replaceAll(/\{\{.*?\}\}|\{%.*?%\}/gs, '{}').trim();
  if (!/\s/.test(line)) return;
  if (/[|;<>$`*]|&&|&$/.test(line)) {
    throw new InputFault(
      ['command'],
      `No shell reads a command, so ${quote(program)} would be taken as the name of a program.`,
      "Write a list: [program, argument, …]. For pipes or redirection, name a shell: [sh, -c, 'SCRIPT'].",
    );
  }
  if (/^[^/\\\s]+\s|\s(?:-|\.{0,2}\/|\{\})/.test(line)) {
    throw new InputFault(
      ['command'],
      'A command is a list, and no shell splits it.',
      "Write a list, with templates in quotes: [program, argument, '{{ action.NAME }}'].",
    );
  }
}

export function checkCommand({
  command: [program] = [],
  env = {},
  cwd = '',
  credentials = [],
}: Pick<Action, 'command' | 'env' | 'cwd' | 'credentials'>): void {
  if (!program) throw new InputFault([], 'A command action needs a command.', 'Add command: [program, argument, …].');
  checkProgram(program);
  const steered = Object.keys(env).find((name) => LOADS_CODE.test(name) && isTemplate(env[name]!));
  if (isTemplate(program) || isTemplate(cwd) || steered) {
    const at = steered ? ['env', steered] : [isTemplate(cwd) ? 'cwd' : 'command'];
    throw new InputFault(
      at,
      'A template could change which program runs.',
      'Write it out, and pass values as arguments.',
    );
  }
  checkNoSecrets(env, ['env']);
  const unplaced = credentials.findIndex((credential) => !credential.env);
  if (unplaced >= 0)
    throw new InputFault(['credentials', unplaced], 'A command gets a credential in a variable.', 'Name it with env.');
}

export function checkAction(action: Action): void {
  for (const [field, type] of Object.entries(ONLY_FOR)) {
    if (action[field as keyof Action] !== undefined && action.type !== type) {
      throw new InputFault([field], `${field} is for actions of type ${type}.`, 'Remove it, or change the type.');
    }
  }
  if (action.type === 'http') checkHttp(action);
  if (action.type === 'command') checkCommand(action);
  checkParameters(action.parameters);
  checkApproval(action.approval);
  for (const use of actionUses(action)) {
    const roots = { loop: undefined, action: Object.keys(action.parameters ?? {}) };
    checkUse(use, use.at[0] === 'updateEntity' ? { ...roots, response: undefined } : roots);
    checkResponseUse(use, action, use.at);
  }
}
