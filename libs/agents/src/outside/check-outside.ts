import type { Draft } from '#catalog/catalog';
import { isBuiltIn } from '#catalog/definitions';
import type { Collection, Definition } from '#catalog/definitions';
import type { CustomTool, ExternalService } from '#catalog/external-definitions';
import { isSecretName } from '#evidence/secret-patterns';
import { parseDuration } from '#operations/duration';
import { InputFault } from '#operations/parse-input';
import type { Path } from '#operations/parse-input';
import { Refusal, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { addressOf, overridesMethod } from './address.js';
import { PLACEHOLDER, namesIn } from './custom-request.js';
import { plainSchemaOf } from './plain-schema.js';
import { checkToolSchema } from './tool-arguments.js';

const TOOL_NAME = /^[a-z][a-z0-9_]{0,39}$/;
const MAX_TIMEOUT_MS = 300_000;
const FRAMING = /^(?:host|content-length|transfer-encoding|connection|upgrade|accept-encoding)$/i;

function checkHeader(name: string, value: string, at: Path): void {
  if (!/^[\w-]+$/.test(name) || !/^[ -~]*$/.test(value))
    throw new InputFault(at, `${quote(name)} cannot be sent as a header.`, 'Use printable ASCII, on one line.');
  if (FRAMING.test(name) || overridesMethod(name))
    throw new InputFault(at, `The header ${name} would change what the request is.`, 'Remove it.');
}

function checkService({
  url,
  type,
  headers = {},
  credentials = [],
  timeout,
  trustReadOnlyHints,
}: ExternalService): void {
  if (!URL.canParse(url) || !/^https?:\/\/[^\s/@?#\\]+(?:\/[^\s?#\\]*)?$/i.test(url))
    throw new InputFault(
      ['url'],
      'url must be an http or https address with no user, query or fragment.',
      'Write it as https://tickets.example.com/api.',
    );
  for (const [name, value] of Object.entries(headers)) {
    checkHeader(name, value, ['headers', name]);
    if (isSecretName(name))
      throw new InputFault(
        ['headers', name],
        `The header ${name} seems to hold a secret.`,
        `Use credentials: [{secret: NAME, header: ${name}}].`,
      );
  }
  const names = credentials.map(({ header = 'authorization' }) => header.toLowerCase());
  credentials.forEach(({ env, prefix = '' }, i) => {
    checkHeader(names[i]!, prefix, ['credentials', i]);
    if (env) throw new InputFault(['credentials', i, 'env'], 'A service gets a credential in a header.', 'Remove env.');
    if (names.indexOf(names[i]!) < i)
      throw new InputFault(['credentials', i], `Two credentials go into ${names[i]}.`, 'Give each its own header.');
  });
  const timeoutMs = parseDuration(timeout)!;
  if (timeoutMs <= 0 || timeoutMs > MAX_TIMEOUT_MS)
    throw new InputFault(['timeout'], 'timeout is above 0 and at most 5m.', 'Use 30s, for example.');
  if (trustReadOnlyHints && type !== 'mcp')
    throw new InputFault(['trustReadOnlyHints'], 'trustReadOnlyHints is for the type mcp.', 'Remove it.');
}

function checkCustom(
  { name, method, path, query, body, inputSchema = { type: 'object' } }: CustomTool,
  base: string,
  at: Path,
): void {
  if (!TOOL_NAME.test(name))
    throw new InputFault(
      [...at, 'name'],
      `${quote(name)} is not a name that every client takes.`,
      'Use up to 40 of a-z, 0-9 and _, with a letter first.',
    );
  checkToolSchema(inputSchema, [...at, 'inputSchema'], true);
  const { properties = {}, required = [] } = plainSchemaOf(inputSchema);
  const unknown = namesIn([path, query, body]).find((own) => !Object.hasOwn(properties, own));
  if (unknown)
    throw new InputFault(at, `${name} has no argument ${unknown}.`, suggest(unknown, Object.keys(properties)));
  const optional = namesIn(path).find((own) => !required.includes(own));
  if (optional)
    throw new InputFault([...at, 'path'], `The path needs ${optional}.`, 'List it in inputSchema.required.');
  if (JSON.stringify([path, query, body]).includes('{{') || /[?{}]/.test(path.replace(PLACEHOLDER, '')))
    throw new InputFault(
      at,
      `${name} has a template, or a query in its path.`,
      'Write an argument as {name}, and put parameters into query.',
    );
  if (method === 'GET' && body) throw new InputFault([...at, 'body'], 'A GET has no body.', 'Set method.');
  try {
    addressOf(base, path.replace(PLACEHOLDER, 'x'), query);
  } catch (error) {
    throw error instanceof Refusal ? new InputFault([...at, 'path'], error.message, error.hint) : error;
  }
}

function checkHolder(collection: Collection, all: Draft): void {
  const { slug, custom = [], external = [] } = collection;
  if (custom.length + external.length > 0 && isBuiltIn(collection) && slug !== 'portal')
    throw new InputFault(
      [],
      `The collection ${slug} holds no custom or external tools.`,
      'Use portal, or a collection of your own.',
    );
  const urlOf = (key: string, type: string, at: Path): string => {
    const service = all.of('ExternalService').resolve(key);
    if (service.type === type) return service.url;
    throw new InputFault(
      [...at, 'service'],
      `${key} is not of the type ${type}.`,
      'custom takes the type http, and external the type mcp.',
    );
  };
  custom.forEach((tool, i) => checkCustom(tool, urlOf(tool.service, 'http', ['custom', i]), ['custom', i]));
  external.forEach(({ service }, i) => urlOf(service, 'mcp', ['external', i]));
}

export function checkOutside(definition: Definition, all: Draft): void {
  if (definition.kind === 'Collection') checkHolder(definition, all);
  if (definition.kind !== 'ExternalService') return;
  checkService(definition);
  const field = definition.type === 'mcp' ? 'custom' : 'external';
  const holder = all
    .of('Collection')
    .all()
    .find((one) => one[field]?.some(({ service }) => service === definition.slug));
  if (holder)
    throw new InputFault(
      ['type'],
      `The collection ${holder.slug} has ${field} tools of it, which the type ${definition.type} cannot have.`,
      'custom takes the type http, and external the type mcp.',
    );
}
