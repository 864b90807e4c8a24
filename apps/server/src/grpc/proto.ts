import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import protobuf from 'protobufjs';
import type { Field, Root, Service, Type } from 'protobufjs';

export const PACKAGE = 'runlens.v1';
export const SERVICE = 'RunService';

const PROTO_FOLDER = join(dirname(createRequire(import.meta.url).resolve('#package')), 'proto');

/** The package's messages and service, and those of any further files. */
export function loadProto(...others: string[]): Root {
  const root = new protobuf.Root();
  root.resolvePath = (_origin, file) => (file.startsWith('runlens/') ? join(PROTO_FOLDER, file) : file);
  root.loadSync(['runlens/v1/runlens.proto', 'runlens/v1/refusal.proto', ...others], { keepCase: true }).resolveAll();
  return root;
}

const root = loadProto();

export const service: Service = root.lookupService(`${PACKAGE}.${SERVICE}`);

export function messageType(name: string): Type {
  return root.lookupType(`${PACKAGE}.${name}`);
}

/** A field's JSON name is the name that the operation has for it. */
export function jsonNameOf({ name, options }: Field): string {
  return (options?.json_name as string | undefined) ?? protobuf.util.camelCase(name);
}

/** `ListProcessRuns` serves `list_process_runs`, and `RunStatus` has values that begin with `RUN_STATUS`. */
export function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])| /g, '_').toLowerCase();
}
