import { slugOf } from '#catalog/slug';
import { usableDefault } from '#engine/start/parameter-value';
import type { Viewpoint } from '#engine/start/parameter-value';
import { Optional, flag, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import type { AgentServices } from '../agent-services.js';
import { templatesIn } from './versions.js';
import type { Template } from './versions.js';

class TemplatesInput extends OffsetPaged {
  @Optional(text(), 'Only the versions of this template.') template_id?: string;
  @Optional(flag, 'Only the current version of each.', false) current_only!: boolean;
}

/** What an item has besides what a start needs. It may be sent back with them. */
export const DESCRIPTIVE = ['name', 'description', 'language', 'current', 'parameters'] as const;

function itemOf(template: Template, current: boolean, viewpoint: Viewpoint): object {
  const { templateId, version, source, name = templateId, description = null, language = null } = template;
  const declared = Object.entries(template.values ?? {}).map(
    ([key, parameter]) =>
      [key, Object.assign({}, parameter, { default: usableDefault(parameter, viewpoint) })] as const,
  );
  const values = Object.fromEntries(declared.map(([key, parameter]) => [key, parameter.default ?? null]));
  const parameters = Object.fromEntries(declared);
  return { templateId, version, source, name, description, language, current, values, parameters };
}

export const curatedGetServiceTemplates: Operation<TemplatesInput, AgentServices> = {
  name: 'curated_get_service_templates',
  description:
    "The templates that a service can be scaffolded from. Fill in an item's values, which its parameters describe, and start the process with that item as context.template.",
  kind: 'read',
  collection: 'portal',
  permission: 'read',
  input: TemplatesInput,
  handle(input, { rights }, { catalog }) {
    const byId = templatesIn(catalog);
    const { template_id: wanted } = input;
    const families = wanted
      ? [byId.get(slugOf(wanted)) ?? byId.get(catalog.of('ServiceTemplate').resolve(wanted).templateId)!]
      : [...byId.values()];
    const all = families.flatMap((versions) => versions.slice(0, input.current_only ? 1 : undefined));
    return pageOfAll(all, input, (one) => itemOf(one, byId.get(one.templateId)![0] === one, { catalog, rights }));
  },
};
