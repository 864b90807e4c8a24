import { parseDocument } from 'yaml';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal, messageOf, quote } from '#operations/refusal';

const MAX_NAME_LENGTH = 64;
const MAX_FRONT_LENGTH = 32_768;
const NAME = /^[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)*$/u;

/** What Runlens reads of a SKILL.md's front matter. The format is that of agentskills.io. */
export interface FrontMatter {
  name: string;
  description: string;
  compatibility?: string;
  license?: string;
  origin?: string;
  ref?: string;
  namesTools: boolean;
}

function refuse(message: string, hint: string): never {
  throw new Refusal(400, 'SKILL_INVALID', `SKILL.md ${message}`, hint);
}

export const isSkillName = (name: string): boolean => name.length <= MAX_NAME_LENGTH && NAME.test(name);

/** The front matter keeps the lines before it as blank ones, so that its line numbers are the file's. */
export function partsOf(text: string): { front: string; body: string } {
  const lines = text.split('\n');
  const isFence = (line = ''): boolean => line.trimEnd() === '---';
  const first = lines.findIndex((line) => line.trim() !== '');
  if (!isFence(lines[first]))
    refuse('does not begin with front matter.', 'Begin it with name and description, between two lines of ---.');
  const last = lines.findIndex((line, i) => i > first && isFence(line));
  if (last < 0) refuse('has front matter that never ends.', 'End it with a line of ---.');
  const body = lines.slice(last + 1).join('\n');
  return {
    front: lines
      .slice(0, last)
      .fill('', 0, first + 1)
      .join('\n'),
    body: body.replace(/^\n+/, ''),
  };
}

function fieldsIn(front: string): JsonObject {
  if (front.length > MAX_FRONT_LENGTH)
    refuse(`has more than ${MAX_FRONT_LENGTH} characters of front matter.`, 'Move the rest below it.');
  // Every value of the format is text, so `ref: 1.10` must not become a number.
  const document = parseDocument(front, { schema: 'failsafe', prettyErrors: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error) {
    const line = front.slice(0, error.pos[0]).split('\n').length;
    refuse(`is not YAML at line ${line}: ${error.message}.`, 'Mend it. A value that holds ": " needs quotes.');
  }
  let fields: unknown;
  try {
    fields = document.toJS();
  } catch (fault) {
    refuse(`is not YAML: ${messageOf(fault)}.`, 'Mend it. A value that begins with * needs quotes.');
  }
  return isObject(fields) ? lowerKeys(fields) : {};
}

function lowerKeys(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value]));
}

function textOf(field: string, value: unknown, maxLength: number): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== 'string') refuse(`has a ${field} that is not text.`, 'Put it in quotes.');
  if (Array.from(value.trim()).length > maxLength)
    refuse(`has a ${field} of over ${maxLength} characters.`, 'Shorten it.');
  return value.trim() || undefined;
}

export function frontMatterOf(text: string): FrontMatter {
  const fields = fieldsIn(partsOf(text).front);
  const needed = (field: string, maxLength: number): string =>
    textOf(field, fields[field], maxLength) ?? refuse(`has no ${field}.`, `Add ${field}: to its front matter.`);
  const name = needed('name', MAX_NAME_LENGTH).normalize().toLowerCase();
  if (!isSkillName(name))
    refuse(`has the name ${quote(name)}.`, 'A name is letters and digits with single hyphens, as in release-notes.');
  const metadata = isObject(fields.metadata) ? lowerKeys(fields.metadata) : {};
  // The format leaves metadata to each author, so a key of another shape is not ours.
  const noted = (key: string): string | undefined =>
    typeof metadata[key] === 'string' ? textOf(`metadata.${key}`, metadata[key], 500) : undefined;
  return {
    name,
    description: needed('description', 1024),
    compatibility: textOf('compatibility', fields.compatibility, 500),
    license: textOf('license', fields.license ?? fields.licence, 500),
    origin: noted('origin') ?? noted('repository'),
    ref: noted('ref'),
    namesTools: 'allowed-tools' in fields,
  };
}
