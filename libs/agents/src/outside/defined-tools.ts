import { mayUse } from '#access/collections';
import type { Definitions } from '#catalog/catalog';
import type { Definition } from '#catalog/definitions';
import type { CustomTool, SyncedTool } from '#catalog/external-definitions';
import type { Caller } from '#operations/caller';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted } from '#operations/paging';
import { InputFault } from '#operations/parse-input';
import { prepareHttp } from './call-http.js';
import { requestOf } from './custom-request.js';
import { Line } from './line.js';
import { USERS, holdsWriteRight, secretsOf } from './service-access.js';
import type { OutsideServices, Service } from './service-access.js';
import { ToolArguments } from './tool-arguments.js';
import { callUpstream } from './upstream.js';

type Tool = Operation<JsonObject, OutsideServices>;
type Prepare = (args: JsonObject, caller: Caller, services: OutsideServices) => (maxBytes: number) => Promise<unknown>;

function toolOf(
  { name, description, inputSchema = { type: 'object' } }: CustomTool | SyncedTool,
  { service, writes, holders, all }: { service: Service; writes: boolean; holders: string[]; all: Definitions },
  prepare: Prepare,
): Tool {
  const schema = new ToolArguments(inputSchema);
  return {
    name,
    description,
    kind: writes ? 'execute' : 'read',
    ...(writes && { destructive: true }),
    outside: true,
    collection: 'portal',
    permission: writes ? ['control:processes'] : USERS,
    unshown: schema.unshown,
    input: Budgeted as never,
    defined: {
      holders,
      schema: inputSchema,
      advertised: () => schema.advertised(),
      takes: (argument) => schema.takes(argument),
      parse: (args) => schema.parse(args),
      isFor: (user, rights) => mayUse(service, user) && (!writes || holdsWriteRight(service, rights, all)),
      forAgents: service.agents === 'write' || (service.agents === 'read' && !writes),
    },
    vet: (input, caller, services) => prepare(schema.split(input).args, caller, services),
    secrets: ({ user }, { secrets }) => secretsOf(service, user, secrets),
    handle(input, caller, services) {
      const { args, maxBytes } = schema.split(input);
      return prepare(args, caller, services)(maxBytes);
    },
  };
}

function toolsIn(all: Definitions): Tool[] {
  const collections = all.of('Collection').sorted();
  const custom = collections.flatMap(({ slug, custom: own = [] }) =>
    own.map((tool) => {
      const service = all.of('ExternalService').resolve(tool.service);
      return toolOf(tool, { service, writes: tool.method !== 'GET', holders: [slug], all }, (args, caller, services) =>
        prepareHttp(service, requestOf(tool, args), caller, services),
      );
    }),
  );
  const external = all
    .of('ExternalService')
    .sorted()
    .flatMap((service) =>
      (service.synced ?? []).map((tool) => {
        const holders = collections
          .filter((one) =>
            one.external?.some(
              ({ service: slug, only }) => slug === service.slug && (only?.includes(tool.upstream) ?? true),
            ),
          )
          .map(({ slug }) => slug);
        const writes = !(service.trustReadOnlyHints && tool.readOnlyHint);
        return toolOf(tool, { service, writes, holders, all }, (args, caller, services) => {
          const line = new Line(service, writes, caller, services);
          return (maxBytes) => callUpstream(line, tool, args, maxBytes);
        });
      }),
    );
  return [...custom, ...external];
}

/** The built-in operations, and after them the tools of some definitions. Those are made again only when one changes. */
export function withDefinedTools<Services extends OutsideServices>(
  builtIn: readonly Operation<object, Services>[],
): (all: Definitions) => readonly Operation<object, Services>[] {
  // A later version may bring a tool whose name a stored one has.
  const reserved = new Set(builtIn.map(({ name }) => name));
  const made = new WeakMap<Definitions, { from: unknown[]; operations: Operation<object, Services>[] }>();
  return (all) => {
    const from = [all.of('Collection').sorted(), all.of('ExternalService').sorted()];
    if (!made.get(all)?.from.every((list, i) => list === from[i]))
      made.set(all, { from, operations: [...builtIn, ...toolsIn(all).filter(({ name }) => !reserved.has(name))] });
    return made.get(all)!.operations;
  };
}

export function checkToolNames(definition: Definition, all: Definitions, builtIn: readonly Operation[]): void {
  if (definition.kind !== 'Collection' || !definition.custom) return;
  const names = [
    ...builtIn,
    ...all
      .of('Collection')
      .all()
      .flatMap(({ custom = [] }) => custom),
    ...all
      .of('ExternalService')
      .all()
      .flatMap(({ synced = [] }) => synced),
  ].map(({ name }) => name);
  definition.custom.forEach(({ name }, i) => {
    if (names.indexOf(name) !== names.lastIndexOf(name))
      throw new InputFault(
        ['custom', i, 'name'],
        `Another tool is called ${name}.`,
        'Choose another name. To offer that tool here too, list it in tools.',
      );
  });
}
