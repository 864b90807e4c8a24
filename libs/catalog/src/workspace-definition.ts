import { Optional, Required, integer, listOf, text } from '#operations/fields';
import type { Shape } from '#operations/fields';
import { Named, slug } from './definition-parts.js';

export const ttlHours: Shape = integer(1, 720);

export class WorkspaceTemplate extends Named {
  @Required(text()) kind!: 'WorkspaceTemplate';
  @Required(slug, 'What a call names as provider.') slug!: string;
  @Required(text(), 'Each workspace is an entity of it, which both processes run on.') resource!: string;
  @Required(text(), 'A process. What it stores as path is the folder.') provision!: string;
  @Required(text(), 'A process. It also follows a provisioning that has failed.') teardown!: string;
  @Optional(ttlHours, 'Where a call gives none.', 24) ttlHours!: number;
  @Optional(integer(1, 1000), 'How many one user may hold at once.', 5) maxPerUser!: number;
  @Optional(listOf(text()), 'Operators who may create one, besides those of the resource.') users?: string[];
  @Optional(listOf(text())) teams?: string[];
}
