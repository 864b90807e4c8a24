import type { Schema } from '#operations/fields';
import { invalid, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { Tool } from '#operations/toolbox';

export function toolNamed(name: string, tools: Tool[]): Tool {
  const tool = tools.find((one) => one.name === name);
  if (tool) return tool;
  const names = tools.map((one) => one.name);
  throw invalid(`There is no tool ${quote(name)} that you may use.`, suggest(name, names));
}

function typeOf({ type, enum: words, items, anyOf }: Schema): string {
  if (words) return words.join(' | ');
  if (anyOf) return [...new Set(anyOf.map(typeOf))].join(' or ');
  return type === 'array' && items ? `list of ${typeOf(items)}` : (type ?? 'any JSON');
}

function fieldLines({ properties = {}, required = [], items, anyOf = [] }: Schema, indent: string): string[] {
  const own = Object.entries(properties).flatMap(([name, field]) => {
    const facts = [
      typeOf(field),
      ...(required.includes(name) ? ['required'] : []),
      ...(field.default === undefined ? [] : [`default ${JSON.stringify(field.default)}`]),
    ];
    const line = `${indent}${name} (${facts.join(', ')})${field.description ? `: ${field.description}` : ''}`;
    return [line, ...fieldLines(field, `${indent}  `)];
  });
  return [...own, ...[...(items ? [items] : []), ...anyOf].flatMap((inner) => fieldLines(inner, indent))];
}

/** The fields of an object stand indented under it. */
export function helpFor({ name, description, inputSchema }: Tool): string[] {
  const fields = fieldLines(inputSchema, '  ');
  const heading = fields.length > 0 ? 'Arguments, as one JSON object:' : 'It takes no arguments.';
  return [`Usage: runlens call ${name} [json]`, '', description, '', heading, ...fields];
}
