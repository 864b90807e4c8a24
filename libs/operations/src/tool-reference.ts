import { COLLECTIONS } from './caller.js';
import { schemaOf } from './fields.js';
import type { Schema } from './fields.js';
import { API_PREFIX } from './openapi.js';
import type { Operation } from './operation.js';

const MAX_DEPTH = 3;
const COMMON = ['maxBytes', 'limit', 'offset', 'cursor'];

const HEAD = `# Tools

\`npm run schema\` writes this page from the operations themselves. Each is an MCP tool, a REST route unless it is curated,
and an argument of \`runlens call\`. Path and query parameters stand at the top level, and the request body is \`body\`.

Answers stay within \`maxBytes\` (default 24,000). Lists take \`limit\` with \`offset\` or \`cursor\`.`;

function typeOf({ anyOf, enum: values, items, type }: Schema): string {
  if (anyOf?.length === 2 && anyOf[1]!.items) return `one or more of ${typeOf(anyOf[0]!)}`;
  if (anyOf) return [...new Set(anyOf.map(typeOf))].join(' or ');
  if (values) return values.map((value) => `\`${value}\``).join(', ');
  return items ? `list of ${typeOf(items)}` : (type ?? 'any');
}

const withCode = (text: string): string => text.replace(/\{".*\}/, '`$&`');

export interface Argument {
  /** With dots, such as `body.since`. */
  name: string;
  /** Its type, and whether it is required or has a default. Literal values stand in backticks. */
  terms: string;
  description: string;
}

/** All but those of paging, which every list takes. */
export function argumentsOf({ properties = {}, required = [] }: Schema, path: string[] = []): Argument[] {
  return Object.entries(properties).flatMap(([name, own]) => {
    if (COMMON.includes(name)) return [];
    const inner = path.length + 1 < MAX_DEPTH ? argumentsOf(own.items ?? own, [...path, name]) : [];
    if (name === 'body' && inner.length > 0) return inner;
    const fallback =
      own.default === undefined || own.default === false ? '' : `; default \`${JSON.stringify(own.default)}\``;
    const terms = `${typeOf(own)}${required.includes(name) ? '; required' : fallback}`;
    return [{ name: [...path, name].join('.'), terms, description: own.description ?? '' }, ...inner];
  });
}

const lineOf = ({ name, terms, description }: Argument): string =>
  `- \`${name}\` (${terms}) ${withCode(description)}`.trimEnd();

function sectionOf({ name, description, kind, route, permission = [], input }: Operation): string[] {
  const needs = [permission].flat().map((one) => `\`${one}\``);
  const facts = [
    `Class: ${kind}.`,
    route && `Route: \`${route.method} ${API_PREFIX}${route.path}\`.`,
    needs.length > 0 && `Needs ${needs.join(' or ')}.`,
  ];
  return [
    `### ${name}`,
    withCode(description),
    facts.filter(Boolean).join(' '),
    argumentsOf(schemaOf(input)).map(lineOf).join('\n'),
  ];
}

/** The manual's page on every operation, as Markdown. */
export function toolReference(operations: readonly Operation[]): string {
  const parts = COLLECTIONS.flatMap((name) => [
    `## The collection ${name}`,
    ...operations.filter(({ collection }) => collection === name).flatMap(sectionOf),
  ]);
  return `${[HEAD, ...parts].filter(Boolean).join('\n\n')}\n`;
}
