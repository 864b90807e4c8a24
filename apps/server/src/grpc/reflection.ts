import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { protoPath as HEALTH_PROTO } from 'grpc-health-check';
import type { Root, Type } from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { PACKAGE, jsonNameOf, loadProto } from './proto.js';

const WELL_KNOWN_PACKAGE = 'google.protobuf';

interface MessageDescriptor {
  name: string;
  field: { name: string; typeName: string; jsonName: string }[];
  nestedType: MessageDescriptor[];
}

interface FileDescriptor {
  name: string;
  package: string;
  dependency: string[];
  messageType: MessageDescriptor[];
}

function mend(message: MessageDescriptor, type: Type): void {
  for (const field of message.field) {
    const own = type.fields[field.name]!;
    field.jsonName = jsonNameOf(own);
    if (!own.map) continue;
    const entry = message.nestedType.find(({ name }) => name === field.typeName)!;
    entry.name = field.typeName = `${field.jsonName.replace(/^./, (first) => first.toUpperCase())}Entry`;
  }
}

/**
 * protobufjs describes each package as one file, but leaves out its imports and JSON names, and does not call a map's
 * entry FieldNameEntry. Clients built on Go's or C++'s protobuf, such as grpcurl, reject descriptors like that.
 */
function descriptorsOf(root: Root): Uint8Array[] {
  const files = root.toDescriptor('proto3').file as FileDescriptor[];
  const wellKnown = files.find((file) => file.package === WELL_KNOWN_PACKAGE)!;
  return files.map((file) => {
    if (file.package === PACKAGE) file.dependency = [wellKnown.name];
    for (const message of file.messageType) mend(message, root.lookupType(`.${file.package}.${message.name}`));
    return descriptor.FileDescriptorProto.encode(file).finish();
  });
}

/** Server reflection, v1 and v1alpha, of this package and the health service. */
export function createReflection(): ReflectionService {
  const fileDescriptorProtos = descriptorsOf(loadProto(HEALTH_PROTO));
  return new ReflectionService({ all: { fileDescriptorProtos } } as unknown as PackageDefinition);
}
