import type { Caller } from './caller.js';
import type { Operation } from './operation.js';
import { Listing } from './paging.js';
import { parseInput } from './parse-input.js';
import { Refusal, forbidden, quote } from './refusal.js';
import { suggest } from './suggest.js';
import { toolSchemaOf } from './tool-schema.js';
import { refused, toToolResult } from './toolbox.js';
import type { Outcome, Tool, Toolbox } from './toolbox.js';

/** How a call came: as a tool, as a REST route, over gRPC, or as the approval of one that was held. */
export type Via = 'tool' | 'rest' | 'grpc' | 'confirmation';

export interface Call {
  caller: Caller;
  name: string;
  /** Missing where there is no such tool. */
  operation: Operation | undefined;
  args: unknown;
  via: Via;
}

/** What stands around every call. */
export interface Oversight {
  /** Keeps a call until a person approves it, and gives the refusal that says so. */
  hold(call: Call, input: object): Promise<Refusal>;
  /** The answer waits for the promise, if there is one. */
  record(call: Call, outcome: Outcome, durationMs: number): Promise<void> | undefined;
  /** The refusal for a fault that is not Runlens's own, such as a full disk. */
  explain(error: unknown): Refusal | undefined;
  onFault(error: unknown): void;
}

/** Runs operations for callers. Every interface goes through here, so that rights and checks hold on all of them. */
export class Registry<Services> {
  private readonly byName: Map<string, Operation<object, Services>>;
  private tools: Tool[] | undefined;

  constructor(
    readonly operations: readonly Operation<object, Services>[],
    private readonly services: Services,
    private readonly oversight: Oversight,
  ) {
    this.byName = new Map(operations.map((operation) => [operation.name, operation]));
  }

  async invoke(caller: Caller, name: string, args: unknown, via: Via): Promise<Outcome> {
    const start = performance.now();
    const call = { caller, name, operation: this.byName.get(name), args, via };
    const outcome = await this.answer(call).catch((error: unknown) => {
      if (error instanceof Refusal) return refused(error);
      this.oversight.onFault(error);
      const hint = 'Send the call again. Its log has the cause.';
      return refused(this.oversight.explain(error) ?? new Refusal(500, 'INTERNAL', 'Runlens failed.', hint));
    });
    await this.oversight.record(call, outcome, performance.now() - start);
    return outcome;
  }

  toolboxOf(caller: Caller): Toolbox {
    return {
      list: async () => (this.tools ??= this.operations.map(describe)).filter(({ name }) => caller.tools.has(name)),
      call: async (name, args) => {
        const operation = this.byName.get(name);
        return toToolResult(await this.invoke(caller, name, args, 'tool'), operation !== undefined && !operation.route);
      },
    };
  }

  private async answer(call: Call): Promise<Outcome> {
    const { caller, name, args, via } = call;
    const operation = this.byName.get(name);
    if (!operation)
      throw new Refusal(404, 'UNKNOWN_TOOL', `There is no tool ${quote(name)}.`, suggest(name, caller.tools.keys()));
    const terms = caller.tools.get(name);
    if (!terms) throw refusalOf(operation, caller);
    const input = parseInput(operation.input, args ?? {});
    if (terms.confirm && via !== 'confirmation') throw await this.oversight.hold(call, input);
    const response = await operation.handle(input, caller, this.services);
    if (!(response instanceof Listing)) return { status: 200, body: { response, error: null } };
    return { status: 200, body: { response: response.items, error: null, page: response.page } };
  }
}

export function holdsPermissionFor({ permission = [] }: Operation, { rights }: Pick<Caller, 'rights'>): boolean {
  const any = [permission].flat();
  return any.length === 0 || any.some((one) => rights.canSomewhere(one));
}

function refusalOf(operation: Operation, caller: Caller): Refusal {
  const { name, permission = [], collection } = operation;
  if (!holdsPermissionFor(operation, caller)) return forbidden([permission].flat().join(' or '), name);
  const message = `${name} is in no enabled collection that this token or connection may use.`;
  const flag = collection === 'operate' ? ' Over stdio, start runlens mcp with --allow-write.' : '';
  return new Refusal(
    403,
    'FORBIDDEN',
    message,
    `By default it is in the collection ${collection}. describe_me shows yours.${flag}`,
  );
}

function describe({ name, description, input, kind, idempotent, destructive }: Operation): Tool {
  return {
    name,
    description,
    inputSchema: toolSchemaOf(input),
    annotations: {
      readOnlyHint: kind === 'read',
      destructiveHint: destructive === true,
      idempotentHint: kind === 'read' || idempotent === true,
      openWorldHint: kind === 'execute',
    },
  };
}
