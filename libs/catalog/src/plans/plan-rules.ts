import { Optional, Required, listOf, mapOf, nested, text } from '#operations/fields';
import { resourceSlug, slug } from '../definition-parts.js';

class Completeness {
  @Optional(mapOf(resourceSlug), 'By resource: the resource of which an entity must lead to each of its own.')
  covered?: Record<string, string>;
  @Optional(mapOf(listOf(text(200))), 'By resource: the statuses that its entities may have.')
  settled?: Record<string, string[]>;
}

export class PlanRules {
  @Required(listOf(slug, 100), 'The types of relation that lead to what a plan rests on.') restsOn!: string[];
  @Optional(slug, 'The process that plans again.') process?: string;
  @Optional(nested(Completeness), 'What an action with plan: check demands.') complete?: Completeness;
}

/** By UUID. `via` is the entity through which the plan came to it, where it does not name it itself. */
export type Hashes = Record<string, { hash: string; via?: string }>;

export interface PlanRecord {
  /** The hash of the plan as `apply` was given it, and what it rested on then. */
  written: string;
  asWritten: Hashes;
  /** What a run has recorded since. */
  byRun?: Hashes;
}
