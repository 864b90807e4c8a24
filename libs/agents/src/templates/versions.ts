import type { Definitions } from '#catalog/catalog';
import type { Defined, Definition } from '#catalog/definitions';
import { checkParameters } from '#engine/plan/check-action';
import { InputFault } from '#operations/parse-input';

export type Template = Defined<'ServiceTemplate'>;

/** 1.10 comes after 1.9, and 2.0 after 2.0-rc1. */
function newestFirst(a: Template, b: Template): number {
  const [[left, leftTag], [right, rightTag]] = [partsOf(a), partsOf(b)];
  const compare = (x: string, y: string): number => x.localeCompare(y, 'en', { numeric: true });
  return compare(right, left) || Number(!rightTag) - Number(!leftTag) || compare(rightTag, leftTag);
}

function partsOf({ version }: Template): [release: string, tag: string] {
  const [release = '', ...tag] = version.replace(/^v(?=\d)/i, '').split(/-(?=[a-z])/i);
  return [release, tag.join('-')];
}

/** By templateId, its versions: the current one, and then the others from the newest. */
export function templatesIn(catalog: Definitions): Map<string, Template[]> {
  const byId = new Map<string, Template[]>();
  const inOrder = catalog
    .of('ServiceTemplate')
    .all()
    .toSorted(
      (a, b) =>
        a.templateId.localeCompare(b.templateId, 'en') ||
        Number(b.current === true) - Number(a.current === true) ||
        Number(a.current === false) - Number(b.current === false) ||
        newestFirst(a, b),
    );
  for (const one of inOrder) if (!byId.get(one.templateId)?.push(one)) byId.set(one.templateId, [one]);
  return byId;
}

function checkValues({ values = {} }: Definition<'ServiceTemplate'>): void {
  const secret = Object.keys(values).find((name) => values[name]!.type === 'secret');
  if (secret !== undefined) {
    const hint = "A run's context is not encrypted. Make it a parameter of the process.";
    throw new InputFault(['values', secret], `The value ${secret} cannot be a secret.`, hint);
  }
  checkParameters(values, 'values');
}

export function checkServiceTemplate(definition: Definition, all: Definitions): void {
  if (definition.kind !== 'ServiceTemplate') return;
  checkValues(definition);
  const { slug, templateId, version, current } = definition;
  for (const other of all.of('ServiceTemplate').all()) {
    if (other.slug === slug || other.templateId !== templateId) continue;
    if (other.version.toLowerCase() === version.toLowerCase())
      throw new InputFault(['version'], `${other.slug} is ${templateId} ${version} too.`, 'Give it another version.');
    if (current && other.current)
      throw new InputFault(
        ['current'],
        `${other.slug} is the current version of ${templateId} too.`,
        'Apply both, with current on one.',
      );
  }
}
