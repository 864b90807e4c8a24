import { hash } from 'node:crypto';
import type { Tool } from '@modelcontextprotocol/client';
import type { SyncedTool } from '#catalog/external-definitions';
import { readable, shorten } from '#evidence/clean';
import { jsonBytes } from '#operations/json';
import { InputFault } from '#operations/parse-input';
import { quote } from '#operations/refusal';
import { plainSchemaOf } from './plain-schema.js';
import { checkToolSchema } from './tool-arguments.js';

const NAME_LENGTH = 40;
const PREFIX_LENGTH = 16;
const HASH_LENGTH = 6;
const DESCRIPTION_LENGTH = 2000;
const MAX_SCHEMA_BYTES = 50_000;
const MAX_UNROLLED_BYTES = 200_000;

export type Found = Omit<SyncedTool, 'name'>;

export interface Skipped {
  upstream: string;
  reason: string;
}

/** A tool whose arguments could not be checked is not served. */
export function sift(tools: Tool[]): { found: Found[]; skipped: Skipped[] } {
  const found = new Map<string, Found>();
  const skipped: Skipped[] = [];
  for (const { name: upstream, description, title, inputSchema, annotations } of tools) {
    try {
      if (found.has(upstream)) throw new InputFault([], 'It is listed twice.', '');
      if (jsonBytes(inputSchema) > MAX_SCHEMA_BYTES)
        throw new InputFault([], `Its schema is over ${MAX_SCHEMA_BYTES} bytes.`, '');
      checkToolSchema(inputSchema, [], false);
      if (jsonBytes(plainSchemaOf(inputSchema)) > MAX_UNROLLED_BYTES)
        throw new InputFault([], `With its references unrolled, its schema is over ${MAX_UNROLLED_BYTES} bytes.`, '');
      const text = shorten(readable(description || title || upstream), DESCRIPTION_LENGTH);
      found.set(upstream, {
        upstream,
        description: text,
        inputSchema,
        readOnlyHint: annotations?.readOnlyHint === true,
      });
    } catch (error) {
      if (!(error instanceof InputFault)) throw error;
      skipped.push({ upstream: quote(upstream), reason: shorten(readable(error.message), 300) });
    }
  }
  return { found: [...found.values()].toSorted((a, b) => (a.upstream < b.upstream ? -1 : 1)), skipped };
}

const snake = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean)
    .join('_');

/** A tool keeps the name that it has. A new one is SERVICE_TOOL, with a hash where that is too long or taken. */
export function named(slug: string, found: Found[], before: SyncedTool[], others: string[]): SyncedTool[] {
  const kept = new Map(before.map(({ upstream, name }) => [upstream, name]));
  const taken = new Set([...others, ...kept.values()]);
  const prefix = snake(slug)
    .replace(/^(?![a-z])/, 'x')
    .slice(0, PREFIX_LENGTH);
  return found.map((tool) => {
    const wanted = `${prefix}_${snake(tool.upstream)}`;
    let name = kept.get(tool.upstream) ?? wanted;
    for (let count = 0; !kept.has(tool.upstream) && (name.length > NAME_LENGTH || taken.has(name)); count++) {
      const digest = hash('sha256', JSON.stringify([slug, tool.upstream, count])).slice(0, HASH_LENGTH);
      name = `${wanted.slice(0, NAME_LENGTH - HASH_LENGTH - 1)}_${digest}`;
    }
    taken.add(name);
    return { name, ...tool };
  });
}
