import type { BuiltInCollection, Caller, Permission } from './caller.js';
import type { Dto } from './fields.js';

export interface Route {
  method: 'GET' | 'POST' | 'DELETE';
  /** Under /api/v2, with `:name` for a path parameter. */
  path: string;
  /** The body is handed over as text, because the operation reads NDJSON as well as JSON. */
  textBody?: true;
  /** The media type of its answer, where that is a Document. */
  answers?: string;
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
  handle(input: Input, caller: Caller, services: Services): unknown;
}
