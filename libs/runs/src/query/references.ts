import { CatalogSight } from '#catalog/catalog-sight';
import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import { slugOf } from '#catalog/slug';
import type { Caller } from '#operations/caller';
import { ambiguous, notFound } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import type { RowSet } from '../index/row-set.js';
import type { RunTable, WordColumn } from '../index/run-table.js';
import { select } from '../index/scan.js';
import type { Sight } from '../visibility.js';
import type { Context } from './list-input.js';

const BUILT_IN_SOURCES = ['runlens', 'report', 'exec', 'github', 'file'];

/** Whether a text fits a pattern in which `*` stands for anything. It never backtracks. */
export function fitsPattern(pattern: string, text: string): boolean {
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
  private readonly known: CatalogSight;

  constructor(
    private readonly caller: Caller,
    private readonly sight: Sight,
    private readonly table: RunTable,
    private readonly catalog: Catalog,
  ) {
    this.known = CatalogSight.of(caller, catalog);
    this.seesAll = this.known.seesAll;
  }

  /** Runs outlive what they ran on, so a deleted entity still has its name here. */
  entity(reference: string): string {
    const entities = this.catalog.of('Entity');
    const deleted = entities.find(reference, this.known.sees)
      ? []
      : entities.deleted(reference).filter(this.known.sees);
    if (deleted.length > 1) throw ambiguous('Entity', reference, deleted.map(keyOf).toSorted());
    return (deleted[0] ?? this.known.entity(reference)).uuid;
  }

  resource(reference: string): string {
    return this.known.resource(reference).slug;
  }

  teams(reference: string | Context): readonly string[] {
    return typeof reference === 'string' ? [this.known.team(reference).slug] : this.known.myTeams();
  }

  processes(reference: string): string[] {
    const all = this.catalog.of('Process');
    if (reference.includes('*')) {
      const pattern = reference.split('*').map(slugOf).join('*');
      const matches = all
        .all()
        .filter(({ slug, name = slug }) => fitsPattern(pattern, slug) || fitsPattern(pattern, slugOf(name)));
      const slugs = [
        ...matches.map(({ slug }) => slug),
        ...this.table.words.process.words.filter((word): word is string => word !== null && fitsPattern(pattern, word)),
      ];
      if (matches.some(this.known.sees) || this.hasRun('process', slugs)) return slugs;
    }
    const found =
      all.find(reference, ({ slug }) => this.hasRun('process', [slug])) ??
      all.find(reference, this.known.sees) ??
      all.deleted(reference).find(({ slug }) => this.hasRun('process', [slug]));
    if (found) return [found.slug];
    const bound = all.all().filter(this.known.sees);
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
    return this.spellings('initiator', this.known.people(reference.context));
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
