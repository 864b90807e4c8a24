import { createRequire } from 'node:module';
import type * as LiquidJs from 'liquidjs';
import { LRUCache } from 'lru-cache';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { messageOf, quote } from '#operations/refusal';

const MAX_RENDERED_LENGTH = 10_000_000;
/** Outputs, tags and turns of a `for`. Counting them bounds the time, and gives the same verdict on any machine. */
const MAX_RENDER_STEPS = 250_000;
/** Stands for an empty value in a URL until its place is known. No encoded value holds it. */
const EMPTY = '\uffff';
const TAGS = /^(?:if|unless|case|for|break|continue|assign|capture|comment|raw|#)$/;
const TOO_LARGE = `It makes more than ${MAX_RENDERED_LENGTH} characters or items`;

/** Fails the step that raised it, with this message. */
export class StepFault extends Error {}

export type Variables = JsonObject;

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
  return encodeURIComponent(text) || EMPTY;
}

/** Loaded at first use: most commands render nothing. */
export function liquid(): Engines {
  if (engines) return engines;
  const library = createRequire(import.meta.url)('liquidjs') as typeof LiquidJs;
  const create = (escape: (value: unknown) => string): LiquidJs.Liquid => {
    const strict = { strictVariables: true, strictFilters: true, lenientIf: true, ownPropertyOnly: true };
    const engine = new library.Liquid({
      ...strict,
      timezoneOffset: 0,
      groupedExpressions: true,
      memoryLimit: MAX_RENDERED_LENGTH,
      outputEscape(this: { context: LiquidJs.Context }, value) {
        const text = escape(library.toValue(value));
        this.context.memoryLimit.use(text.length);
        return text;
      },
    });
    // The others read files, or write output that is not escaped.
    for (const tag of Object.keys(engine.tags)) if (!TAGS.test(tag)) delete engine.tags[tag];
    return engine;
  };
  const url = create(inUrl);
  // Every value in a URL is encoded already.
  for (const name of ['url_encode', 'cgi_escape']) url.registerFilter(name, (value: unknown) => value);
  return (engines = { library, plain: create(asText), url });
}

export function isTemplate(text: string): boolean {
  return text.includes('{{') || text.includes('{%');
}

export function parse(text: string, engine: 'plain' | 'url'): LiquidJs.Template[] {
  const key = `${engine} ${text}`;
  const template = parsed.get(key) ?? liquid()[engine].parse(text);
  parsed.set(key, template);
  return template;
}

export function faulting<Result>(text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const reason = messageOf(error)
      .replace(/, line:\d+, col:\d+$/, '')
      .replace(/^undefined variable: (.*)/, '$1 is missing')
      .replace(/^(?:memory alloc limit exceeded|Invalid string length)/, TOO_LARGE);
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

function render(text: string, engine: 'plain' | 'url', variables: Variables): string {
  if (!isTemplate(text)) return text;
  const { library, [engine]: own } = liquid();
  const context = new library.Context(variables, own.options, { sync: true }, { liquid: own });
  let steps = 0;
  context.renderLimit.check = (): void => {
    if (++steps > MAX_RENDER_STEPS) throw new Error(`It takes more than ${MAX_RENDER_STEPS} steps`);
  };
  const rendered = String(own.renderSync(parse(text, engine), context));
  if (rendered.length > MAX_RENDERED_LENGTH) throw new Error(TOO_LARGE);
  return rendered;
}

export function renderText(text: string, variables: Variables): string {
  return faulting(text, () => render(text, 'plain', variables));
}

/** Values are percent-encoded, so that they stay within their part of the URL. One that begins it is its base. */
export function renderUrl(text: string, variables: Variables): string {
  const base = text.startsWith('{{') ? text.slice(0, text.indexOf('}}') + 2) : '';
  const tail = faulting(text, () => {
    const marked = render(text.slice(base.length), 'url', variables);
    // DELETE /releases/ is not DELETE /releases/ID.
    if (/^[^?#]*\/\uffff+(?:[/?#]|$)/.test(marked)) throw new Error("An empty value would change the URL's path");
    return marked.replaceAll(EMPTY, '');
  });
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
