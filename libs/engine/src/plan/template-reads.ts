import type { Expression, Template } from 'liquidjs';
import { faulting, isTemplate, liquid, parse } from '../templates.js';

/** A path that a template reads. */
export interface Read {
  path: string[];
  /** Part of the path is worked out as it runs. */
  dynamic: boolean;
  /** It has a default, or is read only under a test of it, so it may be missing. */
  optional: boolean;
}

type Place = Omit<Read, 'optional'>;

function placesIn(templates: Template[]): Place[] {
  return liquid()
    .plain.globalVariableSegmentsSync(templates)
    .map((segments) => {
      const end = segments.findIndex((segment) => Array.isArray(segment));
      return { path: (end < 0 ? segments : segments.slice(0, end)).map(String), dynamic: end >= 0 };
    });
}

/** Liquid's analysis takes whole templates, so the parts of one are passed as the arguments of another. */
function pathsIn(parts: unknown[]): string[] {
  return placesIn([{ arguments: () => parts } as unknown as Template]).map(({ path }) => `${path.join('.')}.`);
}

/** Liquid takes `a >` and `a b` without a word, and reads `a and b or c` from the right. */
function checkOperators({ postfix }: Expression): void {
  const operators = postfix.filter(liquid().library.TypeGuards.isOperatorToken).map(({ operator }) => operator);
  const binary = operators.filter((operator) => operator !== 'not');
  if (postfix.length - operators.length !== binary.length + 1) throw new Error('An operator or a value is missing');
  if (binary.includes('and') && binary.includes('or'))
    throw new Error('Where "and" meets "or", brackets must say which comes first');
}

/** The parts of an expression that no default covers. It also checks the operators, within brackets too. */
function strictParts(part: unknown): unknown[] {
  const { TypeGuards, Value } = liquid().library;
  if (!(part instanceof Value) && !TypeGuards.isFilteredValueToken(part)) return [part];
  checkOperators(part.initial);
  const operands = part.initial.postfix.flatMap(strictParts);
  const filterArguments = part.filters.flatMap(({ args }) => args.flat()).flatMap(strictParts);
  return part.filters[0]?.name === 'default' ? filterArguments : [...operands, ...filterArguments];
}

/** The paths that fail the step if they are missing, each ending in a dot. `tested` are those of the tags around. */
function neededIn(templates: Template[], tested: string[]): string[] {
  const { CaseTag, IfTag, UnlessTag, toValueSync } = liquid().library;
  return templates.flatMap((template) => {
    const parts = [...(template.arguments?.() ?? [])];
    const strict = parts.flatMap(strictParts);
    const children = template.children ? toValueSync(template.children(false, true)) : [];
    if ([IfTag, UnlessTag, CaseTag].some((tag) => template instanceof tag))
      return neededIn(children, [...tested, ...pathsIn(parts)]);
    return [
      ...pathsIn(strict).filter((path) => !tested.some((test) => path.startsWith(test))),
      ...neededIn(children, tested),
    ];
  });
}

/** A test of a path for being, or not being, a value that is written out. */
export interface Comparison {
  /** The keys joined by dots. */
  path: string;
  value: string | number | boolean;
}

function writtenValue(token: unknown): Comparison['value'] | undefined {
  const { TypeGuards } = liquid().library;
  if (!TypeGuards.isQuotedToken(token) && !TypeGuards.isNumberToken(token) && !TypeGuards.isLiteralToken(token))
    return undefined;
  // nil, empty and blank ask whether there is a value at all.
  return typeof token.content === 'object' ? undefined : token.content;
}

function comparisonsAt(part: unknown): Comparison[] {
  const { TypeGuards, Value } = liquid().library;
  if (!(part instanceof Value) && !TypeGuards.isFilteredValueToken(part)) return [];
  const { postfix } = part.initial;
  return postfix.flatMap((token, i) => {
    if (!TypeGuards.isOperatorToken(token) || !['==', '!='].includes(token.operator)) return comparisonsAt(token);
    const sides = postfix.slice(i - 2, i);
    const value = sides.map(writtenValue).find((one) => one !== undefined);
    const [path] = pathsIn(sides.filter(TypeGuards.isPropertyAccessToken));
    return value === undefined || path === undefined ? [] : [{ path: path.slice(0, -1), value }];
  });
}

function comparisonsIn(templates: Template[]): Comparison[] {
  const { toValueSync } = liquid().library;
  return templates.flatMap((template) => [
    ...[...(template.arguments?.() ?? [])].flatMap(comparisonsAt),
    ...comparisonsIn(template.children ? toValueSync(template.children(false, true)) : []),
  ]);
}

/** Of a template that is well formed. */
export function comparisonsOf(text: string): Comparison[] {
  return /[=!]=/.test(text) ? comparisonsIn(parse(text, 'plain')) : [];
}

/** What a template reads. It throws a StepFault if the template is not well formed. */
export function readsOf(text: string): Read[] {
  if (!isTemplate(text)) return [];
  return faulting(text, () => {
    const templates = parse(text, 'plain');
    const needed = new Set(neededIn(templates, []));
    return placesIn(templates).map((place) => ({ ...place, optional: !needed.has(`${place.path.join('.')}.`) }));
  });
}
