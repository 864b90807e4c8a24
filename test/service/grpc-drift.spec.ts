import { fileURLToPath } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import protobuf from 'protobufjs';
import type { Field, Type } from 'protobufjs';
import ts from 'typescript';
import { OPERATIONS } from '#instance/operations';
import { schemaOf } from '#operations/fields';
import type { Schema } from '#operations/fields';
import { EVENT_FIELDS } from '#runs/report/check-event';
import { jsonNameOf, messageType, service, snakeCase } from '#server/grpc/proto';
import { constantOf } from '#server/grpc/write-message';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const SOURCES = [
  'runs/src/report/report-run-events',
  'runs/src/query/list-process-runs',
  'runs/src/diagnosis/get-process-run',
  'runs/src/watch/watch-process-runs',
  'engine/src/operations/run-process',
].map((path) => `${ROOT}libs/${path}.ts`);
/** The stream does the waiting. */
const NOT_IN_PROTO = ['WatchProcessRuns.timeoutSeconds'];
/** Their JSON has another form than they do, and grpc.spec.ts sends and reads each. */
const RESHAPED = ['Party', 'LabelValues', 'KeyPart', 'Omitted'];

const fieldsIn = (type: Type) => new Map(type.fieldsArray.map((field) => [jsonNameOf(field), field]));
const kindOf = ({ type, resolvedType }: Field) => {
  if (resolvedType instanceof protobuf.Enum || resolvedType?.name === 'Timestamp') return 'string';
  return resolvedType ? 'object' : ({ string: 'string', bool: 'boolean' }[type] ?? 'number');
};
const isOwn = (type: unknown): type is Type =>
  type instanceof protobuf.Type && type.fullName.startsWith('.runlens') && !RESHAPED.includes(type.name);

function differing(path: string, own: Iterable<string>, proto: Iterable<string>): string[] {
  const [a, b] = [new Set(own), new Set(proto)];
  return [
    ...[...a]
      .filter((name) => !b.has(name) && !NOT_IN_PROTO.includes(`${path}.${name}`))
      .map((name) => `${path}.${name} is not in the proto`),
    ...[...b].filter((name) => !a.has(name)).map((name) => `${path}.${name} is only in the proto`),
  ];
}

function enumDrift(path: string, words: readonly string[], { resolvedType: type }: Field): string[] {
  if (!(type instanceof protobuf.Enum)) return [];
  return differing(
    path,
    words.map((word) => constantOf(type, word)),
    Object.keys(type.values).slice(1),
  );
}

function argumentDrift(path: string, properties: Record<string, Schema>, fields: Map<string, Field>): string[] {
  const inner = Object.entries(properties).flatMap(([name, schema]) => {
    const field = fields.get(name);
    if (!field) return [];
    const forms = schema.anyOf ?? [schema];
    const item = forms.find(({ type }) => type === 'array')?.items;
    if (field.repeated !== Boolean(item)) return [`${path}.${name} is a list on one side only`];
    const object = forms.find((form) => form.properties)?.properties;
    const type = field.resolvedType;
    // These give the plain form of their union in the fields that are left out here.
    if (object && type instanceof protobuf.Type) {
      const own = [...fieldsIn(type)].filter(([part]) => !['name', 'time', 'local'].includes(part));
      return argumentDrift(`${path}.${name}`, object, new Map(own));
    }
    const { type: kind, enum: words = [] } = item ?? schema;
    const same = kind?.replace('integer', 'number') === (field.map ? 'object' : kindOf(field));
    return same ? enumDrift(`${path}.${name}`, words, field) : [`${path}.${name} is of another type`];
  });
  return [...differing(path, Object.keys(properties), fields.keys()), ...inner];
}

// Answers have no schema at run time, so the compiler is asked what each handler returns.
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile(`${ROOT}tsconfig.json`, (path) => ts.sys.readFile(path)).config,
  ts.sys,
  ROOT,
);
const program = ts.createProgram(SOURCES, { ...options, types: [] });
const checker = program.getTypeChecker();

function answerOf(operation: string): ts.Type {
  const declared = SOURCES.flatMap((path) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)!)!),
  );
  const { valueDeclaration } = declared.find(({ name }) => snakeCase(name) === operation)!;
  const literal = checker.getTypeAtLocation((valueDeclaration as ts.VariableDeclaration).initializer!);
  return checker.getAwaitedType(
    checker.getTypeOfSymbol(literal.getProperty('handle')!).getCallSignatures()[0]!.getReturnType(),
  )!;
}

const formsOf = (type: ts.Type) => (type.isUnion() ? type.types : [type]);
const isKnown = ({ flags }: ts.Type) => !(flags & (ts.TypeFlags.Null | ts.TypeFlags.Undefined));
const kindOfType = ({ flags }: ts.Type) => {
  if (flags & ts.TypeFlags.StringLike) return 'string';
  return flags & ts.TypeFlags.NumberLike ? 'number' : flags & ts.TypeFlags.BooleanLike ? 'boolean' : 'object';
};

function fieldDrift(path: string, all: ts.Type[], field: Field): string[] {
  const type = field.resolvedType;
  if (type?.name === 'Repeats') return fieldDrift(path, all, (type as Type).fields.values!);
  if (type && (RESHAPED.includes(type.name) || type.name === 'Value')) return [];
  const known = all.filter(isKnown);
  if (known.some((form) => checker.isArrayType(form) !== field.repeated)) return [`${path} is a list on one side only`];
  const forms = field.repeated ? known.flatMap((list) => formsOf(list.getNumberIndexType()!)) : known;
  if (forms.some((form) => kindOfType(form) !== (field.map ? 'object' : kindOf(field))))
    return [`${path} is of another type`];
  if (isOwn(type)) return answerDrift(path, forms, type);
  const present = field.partOf ?? (type instanceof protobuf.Type || undefined) ?? field.repeated;
  if (!present && all.some(({ flags }) => flags & ts.TypeFlags.Null))
    return [`${path} would be a zero where it is unknown`];
  return enumDrift(
    path,
    forms.flatMap((form) => (form.isStringLiteral() ? [form.value] : [])),
    field,
  );
}

function answerDrift(path: string, forms: ts.Type[], type: Type): string[] {
  const properties = new Map<string, ts.Type[]>();
  for (const property of forms.flatMap((form) => form.getProperties()))
    properties.set(property.name, [
      ...(properties.get(property.name) ?? []),
      ...formsOf(checker.getTypeOfSymbol(property)),
    ]);
  const fields = fieldsIn(type);
  return [
    ...differing(path, properties.keys(), fields.keys()),
    ...[...properties].flatMap(([name, own]) =>
      fields.has(name) ? fieldDrift(`${path}.${name}`, own, fields.get(name)!) : [],
    ),
  ];
}

describe('proto/runlens/v1', () => {
  const methods = service.methodsArray.map((method) => [method.name, method] as const);

  it.each(methods)('has the answer of %s', (name, { resolvedResponseType }) => {
    expect(answerDrift(name, formsOf(answerOf(snakeCase(name))), resolvedResponseType!)).toEqual([]);
  });

  it.each(methods.filter(([, { requestStream }]) => !requestStream))('has the arguments of %s', (name, method) => {
    const { input } = OPERATIONS.find((operation) => operation.name === snakeCase(name))!;
    const { body, ...top } = schemaOf(input).properties!;
    expect(argumentDrift(name, { ...top, ...body?.properties }, fieldsIn(method.resolvedRequestType!))).toEqual([]);
  });

  it('has every type of event, with its fields', () => {
    const fields = [...fieldsIn(messageType('RunEvent'))];
    const common = fields.flatMap(([name, { partOf }]) => (partOf ? [] : [name]));
    const types = fields
      .filter(([, { partOf }]) => partOf)
      .map(([name, { resolvedType }]) => [
        protobuf.util.ucFirst(name),
        new Set([...common, ...fieldsIn(resolvedType as Type).keys()]),
      ]);
    expect(types).toEqual([...EVENT_FIELDS].map(([type, rules]) => [type, new Set(rules.keys())]));
  });
});
