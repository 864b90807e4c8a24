import type { Catalog } from '#catalog/catalog';
import type { Defined, Kind } from '#catalog/definitions';
import { slugOf } from '#catalog/slug';
import type { Caller } from '#operations/caller';
import { invalid, notFound } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { RowSet } from '../index/row-set.js';
import type { RunTable, WordColumn } from '../index/run-table.js';
import { select } from '../index/scan.js';
import type { Sight } from '../visibility.js';
import type { Context } from './list-input.js';

const BUILT_IN_SOURCES = ['runlens', 'report', 'exec', 'github', 'file'];

/** Whether a text fits a pattern in which `*` stands for anything. It never backtracks. */
function fitsPattern(pattern: string, text: string): boolean {
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop() ?? '';
  let at = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(head) && text.endsWith(tail) && at <= text.length - tail.length;
}

/** Turns the names in a query into keys and words, knowing only what the caller may see. */
export class References {
  private readonly seesAll: boolean;
  private cachedEntities: Defined<'Entity'>[] | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly sight: Sight,
    private readonly table: RunTable,
    private readonly catalog: Catalog,
  ) {
    this.seesAll = caller.rights.can('read');
  }

  entity(reference: string): string {
    return this.catalog.of('Entity').resolve(reference, (entity) => this.caller.rights.can('read', entity)).uuid;
  }

  resource(reference: string): string {
    return this.resolve('Resource', reference, ({ slug }) => this.seesResource(slug));
  }

  teams(reference: string | Context): readonly string[] {
    if (typeof reference !== 'string') return this.myTeams();
    if (
      /^my.?teams?$/i.test(reference) &&
      !this.catalog.of('Team').find(reference, ({ slug }) => this.caller.teams.includes(slug) || this.seesAll)
    )
      throw notFound('Team', reference, 'For your own teams, send {"context":"myTeams"}.');
    const sees = (slug: string): boolean =>
      this.caller.teams.includes(slug) || this.entities().some(({ team }) => team === slug);
    return [this.resolve('Team', reference, ({ slug }) => sees(slug))];
  }

  processes(reference: string): string[] {
    const sees = ({ slug, resources = [] }: Defined<'Process'>): boolean =>
      resources.some((resource) => this.seesResource(resource)) || this.hasRun('process', [slug]);
    const all = this.catalog.of('Process');
    if (reference.includes('*')) {
      const pattern = reference.split('*').map(slugOf).join('*');
      const matches = all
        .all()
        .filter(({ slug, name = slug }) => fitsPattern(pattern, slug) || fitsPattern(pattern, slugOf(name)));
      if (matches.some((process) => this.seesAll || sees(process))) return matches.map(({ slug }) => slug);
    }
    const found =
      all.find(reference, ({ slug }) => this.hasRun('process', [slug])) ??
      all.find(reference, (process) => this.seesAll || sees(process));
    if (found) return [found.slug];
    const bound = all
      .all()
      .filter(({ resources = [] }) => this.seesAll || resources.some((resource) => this.seesResource(resource)));
    throw notFound(
      'Process',
      reference,
      suggest(reference, [...this.seenWords('process'), ...bound.map(({ slug }) => slug)]),
    );
  }

  initiators(reference: string | Context): string[] {
    const { user, teams } = this.caller;
    const users = this.catalog.of('User');
    const isMate = (other: Defined<'User'>): boolean =>
      other.slug === user || teams.some((team) => other.teams?.includes(team));
    if (typeof reference === 'string') {
      const known = users.find(reference, (other) => this.seesAll || isMate(other));
      return known
        ? this.spellings('initiator', [known.slug, reference])
        : this.seen('initiator', 'Initiator', reference);
    }
    if (reference.context === 'me') return this.spellings('initiator', [user]);
    this.myTeams();
    return this.spellings(
      'initiator',
      users
        .all()
        .filter(isMate)
        .map(({ slug }) => slug),
    );
  }

  sources(reference: string): string[] {
    return BUILT_IN_SOURCES.includes(slugOf(reference))
      ? this.spellings('source', [reference])
      : this.seen('source', 'Source', reference);
  }

  failures(reference: string): string[] {
    const fingerprint = reference.toLowerCase();
    if (this.hasRun('failure', [fingerprint])) return [fingerprint];
    throw notFound('Failure', reference, 'groupBy "failure" lists the fingerprints.');
  }

  private myTeams(): readonly string[] {
    const { user, teams } = this.caller;
    if (teams.length > 0) return teams;
    const remedy = `{kind: User, slug: ${user}, teams: [TEAM]}`;
    throw invalid(
      `myTeams means nothing for ${user}, who is in no team.`,
      `Leave the filter out, name a team, or have an admin apply ${remedy}.`,
    );
  }

  private resolve<K extends Kind>(kind: K, reference: string, sees: (item: Defined<K>) => boolean): string {
    return this.catalog.of(kind).resolve(reference, (item) => this.seesAll || sees(item)).slug;
  }

  private entities(): Defined<'Entity'>[] {
    return (this.cachedEntities ??= this.catalog
      .of('Entity')
      .all()
      .filter((entity) => this.caller.rights.can('read', entity)));
  }

  seesResource(resource: string): boolean {
    return (
      this.caller.rights.can('read', { uuid: '', resource }) ||
      this.entities().some((entity) => entity.resource === resource)
    );
  }

  private spellings(column: WordColumn, names: string[]): string[] {
    const wanted = new Set(names.map((name) => name.toLowerCase()));
    return this.table.words[column].words.filter(
      (word): word is string => word !== null && wanted.has(word.toLowerCase()),
    );
  }

  private seen(column: WordColumn, what: string, reference: string): string[] {
    const words = this.spellings(column, [reference]);
    if (this.hasRun(column, words)) return words;
    throw notFound(what, reference, suggest(reference, this.seenWords(column)));
  }

  private hasRun(column: WordColumn, words: string[]): boolean {
    return this.visibleRows(column, this.table.words[column].maskOf(words), true).count() > 0;
  }

  private seenWords(column: WordColumn): string[] {
    const dictionary = this.table.words[column];
    const codes = this.table.columns[column];
    const seen = new Uint8Array(dictionary.size);
    for (const id of this.visibleRows(
      column,
      dictionary.mask(() => true),
    ).ids())
      seen[codes[id]!] = 1;
    return dictionary.words.filter((word, code): word is string => word !== null && seen[code] === 1);
  }

  private visibleRows(column: WordColumn, allowed: Uint8Array, firstOnly = false): RowSet {
    const masks = [{ codes: this.table.columns[column], allowed }];
    const everything = { timeColumn: 'time', from: -Infinity, to: Infinity, state: (): boolean => true } as const;
    return select(this.table, { ...everything, visible: this.sight.visible, masks, tests: [] }, firstOnly);
  }
}
