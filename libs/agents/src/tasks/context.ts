import { hash } from 'node:crypto';
import { readFile, realpath, stat } from 'node:fs/promises';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Definitions } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { ContextSource } from '#catalog/process-definitions';
import type { Redactor } from '#evidence/redactor';
import type { Rights } from '#operations/caller';
import { canonicalJson, isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal, quote } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { basisTextOf } from '../plans/basis-text.js';
import type { Given } from './journal.js';
import { headingsIn } from './section.js';

export const MAX_CONTEXT_BYTES = 1024 * 1024;
const DEFAULT_PROPERTY = 'text';

export type Text = Given & { text: string; hash: string };

/** Where texts are looked for. Nobody's agent is given what they could not read themselves. */
export interface Shelf {
  catalog: Definitions;
  rights: Rights;
  store: JsonObject;
  redactor: Redactor;
}

export function missing(message: string, hint: string): Refusal {
  return new Refusal(404, 'CONTEXT_MISSING', message, hint);
}

const unusable = (message: string, hint: string): Refusal => new Refusal(400, 'CONTEXT_INVALID', message, hint);

export function originOf({ document, property = DEFAULT_PROPERTY, file, store, section }: ContextSource): string {
  const whole =
    document === undefined ? (file === undefined ? `store ${store}` : `file ${file}`) : `${property} of ${document}`;
  return section ? `${whole}, section ${quote(section)}` : whole;
}

/** The hash is of the very text that the agent gets, which is the same however the file's lines end. */
function textOf(value: unknown, source: ContextSource, redactor: Redactor): Text {
  const from = originOf(source);
  const whole = typeof value === 'string' ? value : canonicalJson(value ?? null);
  let text = redactor.known(whole).replaceAll(/\r\n?/g, '\n').trim();
  if (text === '' || value === null || value === undefined)
    throw missing(`There is nothing in the ${from}.`, 'Fill it in.');
  if (source.section) {
    const { all, found } = headingsIn(text, source.section);
    if (found.length > 1) throw unusable(`Two headings could be the ${from}.`, 'Rename one.');
    if (!found[0]) throw missing(`There is no ${from}.`, suggest(source.section, all));
    text = found[0].text;
  }
  return { from, text, hash: hash('sha256', text), bytes: Buffer.byteLength(text) };
}

/** A document or a value of the store. Its templates have been rendered. */
export function storedText(
  source: ContextSource & { basis?: boolean },
  { catalog, rights, store, redactor }: Shelf,
): Text {
  const at = (holder: unknown, key: string): unknown =>
    isObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined;
  if (source.document === undefined) return textOf(source.store!.split('.').reduce(at, store), source, redactor);
  const entity = catalog.of('Entity').find(source.document, (item) => rights.can('read', item));
  if (!entity)
    throw missing(
      `The document ${quote(source.document)} is not found, or no access.`,
      "It must be an entity that the run's initiator may read.",
    );
  if (source.basis) {
    const { text, basis } = basisTextOf(entity, catalog, rights);
    return { ...textOf(text, { document: keyOf(entity), property: 'basis' }, redactor), basis };
  }
  const value = at(entity.properties, source.property ?? DEFAULT_PROPERTY);
  return textOf(value, Object.assign({}, source, { document: keyOf(entity) }), redactor);
}

export async function fileText(source: ContextSource, folder: string, redactor: Redactor): Promise<Text> {
  const name = quote(source.file);
  const absent = (): never => {
    throw missing(`There is no file ${name} that can be read.`, 'Add it to the folder that the agent works in.');
  };
  const [root, path] = await Promise.all([realpath(folder), realpath(resolve(folder, source.file!))]).catch(absent);
  const within = relative(root, path);
  if (within.split(sep)[0] === '..' || isAbsolute(within))
    throw unusable(`The file ${name} lies outside the folder that the agent works in.`, 'Name one within it.');
  const facts = await stat(path);
  if (!facts.isFile()) absent();
  if (facts.size > MAX_CONTEXT_BYTES) throw unusable(`The file ${name} is larger than 1 MiB.`, 'Name a smaller one.');
  const text = new TextDecoder().decode(await readFile(path).catch(absent));
  if (/[\0\uFFFD]/.test(text)) throw unusable(`The file ${name} is not UTF-8 text.`, 'Save it as UTF-8.');
  return textOf(text, source, redactor);
}
