import type { MethodDefinition, ServiceDefinition } from '@grpc/grpc-js';
import { fieldsOf } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { PACKAGE, SERVICE, service, snakeCase } from './proto.js';
import { readerOf } from './read-message.js';
import { writerOf } from './write-message.js';

/** An rpc of the service, which serves the operation of the same name. */
export interface Method {
  operation: string;
  read(this: void, bytes: Uint8Array): JsonObject;
  write(this: void, answer: unknown): Buffer;
}

export const METHODS: ReadonlyMap<string, Method> = new Map(
  service.methodsArray.map(({ name, resolvedRequestType, resolvedResponseType }) => [
    name,
    { operation: snakeCase(name), read: readerOf(resolvedRequestType!), write: writerOf(resolvedResponseType!) },
  ]),
);

/** A request is flat. What the operation does not take at its top level goes in `body`. */
export function argumentsOf({ input }: Operation, request: JsonObject): JsonObject {
  const top = fieldsOf(input);
  const body = top.get('body')?.shape;
  if (!body) return request;
  if (!body.dto) return { body: request.events ?? [] };
  const entries = Object.entries(request);
  return {
    ...Object.fromEntries(entries.filter(([name]) => top.has(name))),
    body: Object.fromEntries(entries.filter(([name]) => !top.has(name))),
  };
}

const asIs = (bytes: Buffer): Buffer => bytes;

/** Messages pass as bytes: a batch that waits its turn stays small, and a malformed one is refused like any bad input. */
export const SERVICE_DEFINITION: ServiceDefinition = Object.fromEntries(
  service.methodsArray.map(
    ({ name, requestStream = false, responseStream = false }): [string, MethodDefinition<Buffer, Buffer>] => [
      name,
      {
        path: `/${PACKAGE}.${SERVICE}/${name}`,
        requestStream,
        responseStream,
        requestSerialize: asIs,
        requestDeserialize: asIs,
        responseSerialize: asIs,
        responseDeserialize: asIs,
      },
    ],
  ),
);
