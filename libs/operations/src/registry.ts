import type { Caller } from './caller.js';
import { schemaOf } from './fields.js';
import type { Operation } from './operation.js';
import { parseInput } from './parse-input.js';
import { Refusal, forbidden, quote } from './refusal.js';
import { suggest } from './suggest.js';
import { refused, toToolResult } from './toolbox.js';
import type { Outcome, Tool, Toolbox } from './toolbox.js';

/** Runs operations for callers. Every interface goes through here, so that rights and checks hold on all of them. */
export class Registry<Services> {
  private readonly tools: Map<Operation<object, Services>, Tool>;

  constructor(
    readonly operations: readonly Operation<object, Services>[],
    private readonly services: Services,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.tools = new Map(operations.map((operation) => [operation, describe(operation)]));
  }

  async invoke(caller: Caller, name: string, args: unknown): Promise<Outcome> {
    try {
      const operation = this.find(name);
      if (!operation) {
        const hint = suggest(
          name,
          this.toolsOf(caller).map((tool) => tool.name),
        );
        throw new Refusal(404, 'UNKNOWN_TOOL', `There is no tool ${quote(name)}.`, hint);
      }
      const refusal = refusalOf(operation, caller);
      if (refusal) throw refusal();
      const response = await operation.handle(parseInput(operation.input, args ?? {}), caller, this.services);
      return { status: 200, body: { response, error: null } };
    } catch (error) {
      if (error instanceof Refusal) return refused(error);
      this.onFault(error);
      return refused(new Refusal(500, 'INTERNAL', 'Runlens failed.', 'Send the call again. Its log has the cause.'));
    }
  }

  toolboxOf(caller: Caller): Toolbox {
    return {
      list: async () => this.toolsOf(caller),
      call: async (name, args) => {
        const operation = this.find(name);
        return toToolResult(await this.invoke(caller, name, args), operation !== undefined && !operation.route);
      },
    };
  }

  private find(name: string): Operation<object, Services> | undefined {
    return this.operations.find((operation) => operation.name === name);
  }

  private toolsOf(caller: Caller): Tool[] {
    return [...this.tools].filter(([operation]) => !refusalOf(operation, caller)).map(([, tool]) => tool);
  }
}

function refusalOf({ name, permission, collection }: Operation, caller: Caller): (() => Refusal) | undefined {
  if (permission && !caller.rights.canSomewhere(permission)) return () => forbidden(permission, name);
  if (caller.collections.includes(collection)) return undefined;
  const message = `${name} is in the collection ${collection}, which this token or connection may not use.`;
  const flag = collection === 'operate' ? ' Over stdio, start runlens mcp with --allow-write.' : '';
  return () => new Refusal(403, 'FORBIDDEN', message, `Use a token that has the collection ${collection}.${flag}`);
}

function describe({ name, description, input, kind, idempotent, destructive }: Operation): Tool {
  return {
    name,
    description,
    inputSchema: schemaOf(input),
    annotations: {
      readOnlyHint: kind === 'read',
      destructiveHint: destructive === true,
      idempotentHint: kind === 'read' || idempotent === true,
      openWorldHint: kind === 'execute',
    },
  };
}
