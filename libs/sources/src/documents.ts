import type { Document } from 'yaml';
import { messageOf } from '#operations/refusal';
import { YamlTooLarge, yamlDocuments } from '#operations/yaml';
import { Unreadable } from './source-file.js';
import type { SourceFile } from './source-file.js';

const JSON_NAME = /\.(?:json|jsonl|ndjson|otlp)(?:\.gz)?$/i;
const YAML_NAME = /\.ya?ml(?:\.gz)?$/i;
const LOG_NAME = /\.(?:log|txt|out)(?:\.gz)?$/i;
/** Past comments and document marks, a Kubernetes object or a list of them. */
const YAML_START = /^(?:[ \t]*(?:#.*|---.*)?\n)*[ \t]*(?:- )?(?:apiVersion|kind|metadata|items):\s/;
const MAX_YAML_LENGTH = 64 * 1024 * 1024;

function faultOf(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    // The parser's message quotes the text, which may hold a secret.
    return messageOf(error).replace(/, (?:\.\.\.)?".*/s, '');
  }
}

/** Read whole, a file with one value a line is always faulted at its second. */
function notJson(text: string): Unreadable {
  const lines = text.split('\n');
  const bad = lines.findIndex((line) => line.trim() !== '' && faultOf(line) !== undefined);
  return bad > lines.findIndex((line) => line.trim() !== '')
    ? new Unreadable(`Line ${bad + 1} is not valid JSON: ${faultOf(lines[bad]!)}.`)
    : new Unreadable(`It is not valid JSON: ${faultOf(text)}.`);
}

/** One JSON value, one a line, or pages run together as `gh api --paginate` prints them. */
function parseJson(text: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    try {
      // Inside a string, a line end is escaped, and so is the quote that follows the brace here.
      return JSON.parse(`[${text.replace(/([}\]])(?:[ \t]*\n\s*(?=[{[])|(?=\[?\{\s*"\w+":))/g, '$1,')}]`) as unknown[];
    } catch {
      throw notJson(text);
    }
  }
}

function valueOf(document: Document, text: string): unknown {
  const [error] = document.errors;
  if (error) {
    const lines = text.slice(0, error.pos[0]).split('\n');
    const place = `line ${lines.length}, column ${lines.at(-1)!.length + 1}`;
    throw new Unreadable(`It is not valid YAML: ${error.message.split(/:?\n/)[0]} at ${place}.`);
  }
  try {
    return document.toJS();
  } catch (fault) {
    throw new Unreadable(`It is not valid YAML: ${messageOf(fault)}.`);
  }
}

/** Kubernetes takes a repeated key, and its last value. */
function parseYaml(text: string): unknown[] {
  if (text.length > MAX_YAML_LENGTH)
    throw new Unreadable(`YAML is read up to ${MAX_YAML_LENGTH / 2 ** 20} MB. Export it as JSON.`);
  try {
    return Array.from(yamlDocuments(text), (document) => valueOf(document, text));
  } catch (error) {
    throw error instanceof YamlTooLarge ? new Unreadable(`${error.message} ${error.hint}`) : error;
  }
}

export interface Syntax {
  /** The file's documents, with a list's items in place of the list. */
  parse(): unknown[];
  /** A log may begin with a line of JSON, or with an object that a command printed. */
  mayBeLog: boolean;
}

/** Undefined for plain text. */
export function syntaxOf({ path, text }: Pick<SourceFile, 'path' | 'text'>): Syntax | undefined {
  const head = text.slice(0, 65_536);
  const isJson = /^\s*(?:\[\s*)*\{\s*"/.test(head) || /^\s*(?:\[\s*\]|\{\s*\})\s*$/.test(head);
  const isYaml = !isJson && (YAML_NAME.test(path) || YAML_START.test(head));
  if (!isJson && !isYaml && !JSON_NAME.test(path)) return undefined;
  return {
    parse: () => (isYaml ? parseYaml(text) : parseJson(text)).flat().filter((value) => value !== null),
    mayBeLog: LOG_NAME.test(path),
  };
}
