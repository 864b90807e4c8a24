import { Optional, Required, flag, mapOf, nested, text } from '#operations/fields';
import { Named, slug } from './definition-parts.js';
import { Parameter } from './process-definitions.js';

/** One version of a template. */
export class ServiceTemplate extends Named {
  @Required(text()) kind!: 'ServiceTemplate';
  @Required(slug) slug!: string;
  @Required(slug, 'The same in all versions of the template.') templateId!: string;
  @Required(text(100)) version!: string;
  @Required(text(4096), 'Where the process finds its files, such as a folder or a repository.') source!: string;
  @Optional(text(200)) language?: string;
  @Optional(flag, 'By default, the highest version is the current one.') current?: boolean;
  @Optional(mapOf(nested(Parameter)), 'Templates read them as context.template.values.NAME.')
  values?: Record<string, Parameter>;
}
