import type { Caller } from './caller.js';
import type { Operation } from './operation.js';
import { Listing } from './paging.js';
import { parseInput } from './parse-input.js';
import { Refusal, forbidden, quote } from './refusal.js';
import { suggest } from './suggest.js';
import { toolSchemaOf } from './tool-schema.js';
import { Relayed, refused, toToolResult } from './toolbox.js';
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
  /** What must be masked in `args`, besides what looks like a secret. */
  secrets?: () => string[];
}

/** What stands around every call. */
export interface Oversight {
  /** Keeps a call until a person approves it, and gives the refusal that says so. */
  hold(call: Call, input: object): Promise<Refusal>;
  /** Comes before a write to another system, which is not sent if this rejects. */
  announce(call: Call): Promise<void>;
  /** The answer waits for the promise, if there is one. */
  record(call: Call, outcome: Outcome, durationMs: number): Promise<void> | undefined;
  /** The refusal for a fault that is not Runlens's own, such as a full disk. */
  explain(error: unknown): Refusal | undefined;
  /** A refusal quotes what was sent, and callers print it in their own logs. */
  mask(text: string): string;
  onFault(error: unknown): void;
}

const UPSTREAM_ERROR = {
  code: 'UPSTREAM_ERROR',
  message: 'The request was sent, and the tool answered with an error.',
  hint: 'Its content says why.',
};

/** Runs operations for callers. Every interface goes through here, so that rights and checks hold on all of them. */
export class Registry<Services> {
  private readonly byName: Map<string, Operation<object, Services>>;
  private readonly tools = new WeakMap<Operation, Tool>();

  constructor(
    readonly operations: readonly Operation<object, Services>[],
    private readonly services: Services,
    private readonly oversight: Oversight,
    /** `operations`, and after them the tools that definitions add. A call of a built-in one never asks. */
    private readonly all: () => readonly Operation<object, Services>[] = () => operations,
  ) {
    this.byName = new Map(operations.map((operation) => [operation.name, operation]));
  }

  async invoke(caller: Caller, name: string, args: unknown, via: Via): Promise<Outcome> {
    const start = performance.now();
    const operation = this.named(name);
    const secrets = operation?.secrets && ((): string[] => operation.secrets!(caller, this.services));
    const call = { caller, name, operation, args, via, secrets };
    const outcome = await this.answer(call, operation).catch((error: unknown) => {
      if (error instanceof Refusal) return refused(error.reworded((text) => this.oversight.mask(text)));
      this.oversight.onFault(error);
      const hint = 'Send the call again. Its log has the cause.';
      return refused(this.oversight.explain(error) ?? new Refusal(500, 'INTERNAL', 'Runlens failed.', hint));
    });
    await this.oversight.record(call, outcome, performance.now() - start);
    return outcome;
  }

  toolboxOf(caller: Caller): Toolbox {
    return {
      list: async () =>
        this.all().flatMap((operation) => {
          const terms = caller.tools.get(operation.name);
          if (!terms) return [];
          if (terms.readsOnly) return describe({ ...operation, kind: 'read', destructive: undefined });
          if (!this.tools.has(operation)) this.tools.set(operation, describe(operation));
          return this.tools.get(operation)!;
        }),
      call: async (name, args) => {
        const operation = this.named(name);
        return toToolResult(await this.invoke(caller, name, args, 'tool'), operation !== undefined && !operation.route);
      },
    };
  }

  private named(name: string): Operation<object, Services> | undefined {
    return this.byName.get(name) ?? this.all().find((operation) => operation.name === name);
  }

  private async answer(call: Call, operation: Operation<object, Services> | undefined): Promise<Outcome> {
    const { caller, name, args, via } = call;
    if (!operation)
      throw new Refusal(404, 'UNKNOWN_TOOL', `There is no tool ${quote(name)}.`, suggest(name, caller.tools.keys()));
    const terms = caller.tools.get(name);
    if (!terms) throw refusalOf(operation, caller);
    const input = operation.defined ? operation.defined.parse(args ?? {}) : parseInput(operation.input, args ?? {});
    const mayChange = !operation.onlyReads?.(input);
    if (terms.readsOnly && mayChange)
      throw new Refusal(
        403,
        'FORBIDDEN',
        `This connection only reads, and that call of ${name} may change something.`,
        'Over stdio, start runlens mcp with --portal --allow-write.',
      );
    const isHeld = terms.confirm && mayChange && via !== 'confirmation';
    const writesOutside = operation.outside && operation.kind === 'execute' && mayChange;
    if (isHeld || writesOutside) operation.vet?.(input, caller, this.services);
    if (isHeld) throw await this.oversight.hold(call, input);
    if (writesOutside) await this.oversight.announce(call);
    const response = await operation.handle(input, caller, this.services);
    if (response instanceof Relayed && response.isError)
      return { status: 502, body: { response, error: UPSTREAM_ERROR } };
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
  if (caller.task) {
    const hint =
      "A task has the tools of its action's collections that the run's initiator has, and that suit its role.";
    return new Refusal(403, 'FORBIDDEN', `${name} is not among the tools of this agent task.`, hint);
  }
  if (!holdsPermissionFor(operation, caller)) return forbidden([permission].flat().join(' or '), name);
  const message = `${name} is in no enabled collection that this token or connection may use.`;
  const flags = { operate: '--allow-write', portal: operation.kind === 'read' ? '--portal' : '--portal --allow-write' }[
    collection as string
  ];
  const flag = flags ? ` Over stdio, start runlens mcp with ${flags}.` : '';
  if (operation.defined)
    return new Refusal(
      403,
      'FORBIDDEN',
      message,
      `It also needs the use of its service, and for a write the right to that. get_external_services shows both.${flag}`,
    );
  return new Refusal(
    403,
    'FORBIDDEN',
    message,
    `By default it is in the collection ${collection}. describe_me shows yours.${flag}`,
  );
}

function describe({ name, description, input, kind, idempotent, destructive, defined, outside }: Operation): Tool {
  return {
    name,
    description,
    inputSchema: defined?.advertised() ?? toolSchemaOf(input),
    annotations: {
      readOnlyHint: kind === 'read',
      destructiveHint: destructive === true,
      idempotentHint: kind === 'read' || idempotent === true,
      openWorldHint: kind === 'execute' || outside === true,
    },
  };
}
