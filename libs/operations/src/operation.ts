import type { BuiltInCollection, Caller, Permission, Rights } from './caller.js';
import type { Dto, Schema } from './fields.js';

export interface Route {
  method: 'GET' | 'POST' | 'DELETE';
  /** Under /api/v2, with `:name` for a path parameter. */
  path: string;
  /** The body is handed over as text, because the operation reads NDJSON as well as JSON. */
  textBody?: true;
  /** The media type of its answer, where that is a Document. */
  answers?: string;
}

/** What a tool has that comes from definitions, and not from code. */
export interface DefinedTool {
  /** The collections that hold it. Its `collection` only tells which connections may have it. */
  holders: readonly string[];
  /** What its arguments must fit, and the part of that which every client takes. */
  schema: object;
  advertised(): Schema;
  takes(argument: string): boolean;
  parse(args: unknown): object;
  isFor(user: { slug: string; teams?: readonly string[] }, rights: Rights): boolean;
  forAgents: boolean;
}

/** Everything that the interfaces need to serve a call. */
export interface Operation<Input extends object = object, Services = never> {
  name: string;
  description: string;
  kind: 'read' | 'write' | 'execute';
  /** Sending the call twice does no more than sending it once. Reads always are. */
  idempotent?: true;
  destructive?: true;
  collection: BuiltInCollection;
  /** An agent task has it whatever its collections are. */
  inTasks?: true;
  /** One of them is needed at some scope to see or call the operation. The handler checks it against the object. */
  permission?: Permission | readonly Permission[];
  /** The names of arguments whose values the audit and confirmations leave out. */
  unshown?: readonly string[];
  /** A curated tool has no route, and answers with no envelope. */
  route?: Route;
  /** Path and query parameters at the top level, and the request body as `body`. */
  input: Dto<Input>;
  /** It stands in for `input`. */
  defined?: DefinedTool;
  /** It calls another system. */
  outside?: true;
  /** For one that is no read: whether this call of it changes nothing, and so needs no confirmation. */
  onlyReads?(input: Input): boolean;
  /** Throws the refusals that are known beforehand, so that no call is held, or audited as being sent, in vain. */
  vet?(input: Input, caller: Caller, services: Services): unknown;
  /** Values that the audit and confirmations mask wherever they stand in its arguments. */
  secrets?(caller: Caller, services: Services): string[];
  handle(input: Input, caller: Caller, services: Services): unknown;
}
