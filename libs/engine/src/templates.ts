import { createRequire } from 'node:module';
import type * as LiquidJs from 'liquidjs';
import { LRUCache } from 'lru-cache';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { messageOf, quote } from '#operations/refusal';

const MAX_RENDERED_LENGTH = 10_000_000;
const TAGS = /^(?:if|unless|case|for|break|continue|assign|capture|comment|raw|#)$/;

/** Fails the step that raised it, with this message. */
export class StepFault extends Error {}

export type Variables = JsonObject;

/** A path that a template reads. */
export interface Read {
  path: string[];
  /** Part of the path is worked out as it runs. */
  dynamic: boolean;
  /** It has a default, or is only tested, so it may be missing. */
  optional: boolean;
}

interface Engines {
  library: typeof LiquidJs;
  plain: LiquidJs.Liquid;
  url: LiquidJs.Liquid;
}

let engines: Engines | undefined;
const parsed = new LRUCache<string, LiquidJs.Template[]>({ max: 5000 });

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : value === null || value === undefined ? '' : JSON.stringify(value);
}

function inUrl(value: unknown): string {
  const text = asText(value).toWellFormed();
  if (/^\.\.?$/.test(text)) throw new Error(`${quote(text)} would change the URL's path`);
  return encodeURIComponent(text);
}

/** Loaded at first use: most commands render nothing. */
function liquid(): Engines {
  if (engines) return engines;
  const library = createRequire(import.meta.url)('liquidjs') as typeof LiquidJs;
  const create = (escape: (value: unknown) => string): LiquidJs.Liquid => {
    const strict = { strictVariables: true, strictFilters: true, lenientIf: true, ownPropertyOnly: true };
    const engine = new library.Liquid({
      ...strict,
      timezoneOffset: 0,
      memoryLimit: MAX_RENDERED_LENGTH,
      outputEscape: (value) => escape(library.toValue(value)),
    });
    // The others read files, or write output that is not escaped.
    for (const tag of Object.keys(engine.tags)) if (!TAGS.test(tag)) delete engine.tags[tag];
    return engine;
  };
  return (engines = { library, plain: create(asText), url: create(inUrl) });
}

export function isTemplate(text: string): boolean {
  return text.includes('{{') || text.includes('{%');
}

function parse(text: string, engine: 'plain' | 'url'): LiquidJs.Template[] {
  const key = `${engine} ${text}`;
  const template = parsed.get(key) ?? liquid()[engine].parse(text);
  parsed.set(key, template);
  return template;
}

function faulting<Result>(text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const reason = messageOf(error)
      .replace(/, line:\d+, col:\d+$/, '')
      .replace(/^undefined variable: (.*)/, '$1 is missing');
    throw new StepFault(`${reason}, in the template ${quote(text)}.`);
  }
}

function soleExpression(text: string): string | undefined {
  const inner = /^\{\{-?(.*?)-?\}\}$/s.exec(text.trim())?.[1];
  return inner === undefined || inner.includes('}}') ? undefined : inner;
}

/** A condition may be written with or without braces. */
export function conditionTemplate(condition: string): string {
  return isTemplate(condition) ? condition : `{{ ${condition} }}`;
}

export function renderText(text: string, variables: Variables): string {
  return isTemplate(text)
    ? faulting(text, () => String(liquid().plain.renderSync(parse(text, 'plain'), variables)))
    : text;
}

/** Values are percent-encoded, so that they stay within their part of the URL. One that begins it is its base. */
export function renderUrl(text: string, variables: Variables): string {
  const base = text.startsWith('{{') ? text.slice(0, text.indexOf('}}') + 2) : '';
  const rest = text.slice(base.length);
  const tail = isTemplate(rest)
    ? faulting(text, () => String(liquid().url.renderSync(parse(rest, 'url'), variables)))
    : rest;
  const head = renderText(base, variables);
  return (tail.startsWith('/') ? head.replace(/\/$/, '') : head) + tail;
}

/** Renders every string and key. A string that is one `{{ … }}` keeps the type of its value. */
export function renderValue(value: unknown, variables: Variables): unknown {
  if (Array.isArray(value)) return value.map((item) => renderValue(item, variables));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [renderText(key, variables), renderValue(item, variables)]),
    );
  }
  if (typeof value !== 'string') return value;
  const expression = soleExpression(value);
  if (expression === undefined) return renderText(value, variables);
  const result = faulting(value, (): unknown =>
    liquid().library.toValue(liquid().plain.evalValueSync(expression, variables)),
  );
  // What JSON cannot hold, such as the Infinity of a division by zero, would come back changed after a restart.
  return typeof result === 'string' ? result : JSON.parse(JSON.stringify(result) ?? 'null');
}

/** As in Liquid, only false and null do not hold. */
export function holds(condition: string, variables: Variables): boolean {
  const value = renderValue(conditionTemplate(condition), variables);
  return value !== false && value !== null;
}

export function isCondition(condition: string): boolean {
  return soleExpression(conditionTemplate(condition)) !== undefined;
}

/** Liquid takes `a >` and `a b` without a word. */
function checkOperands(template: LiquidJs.Template): void {
  const { Output, TypeGuards } = liquid().library;
  if (!(template instanceof Output)) return;
  const tokens = template.value.initial.postfix;
  const operators = tokens.filter(TypeGuards.isOperatorToken);
  const binary = operators.filter(({ operator }) => operator !== 'not');
  if (tokens.length - operators.length !== binary.length + 1) throw new Error('An operator or a value is missing');
}

/** What a template reads. It throws a StepFault if the template is not well formed. */
export function readsOf(text: string): Read[] {
  if (!isTemplate(text)) return [];
  return faulting(text, () => {
    const template = parse(text, 'plain');
    template.forEach(checkOperands);
    return liquid()
      .plain.globalVariableSegmentsSync(template)
      .map((segments): Read => {
        const end = segments.findIndex((segment) => Array.isArray(segment));
        const path = (end < 0 ? segments : segments.slice(0, end)).map(String);
        const uses = text.split(path.join('.'));
        const tested = uses
          .slice(0, -1)
          .some((before) => /\{%-?\s*(?:if|elsif|unless)\s[^%]*$/.test(before.slice(-200)));
        const defaulted = uses.length > 1 && uses.slice(1).every((after) => /^\s*\|\s*default\b/.test(after));
        return { path, dynamic: end >= 0, optional: tested || defaulted };
      });
  });
}
