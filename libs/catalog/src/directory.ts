import { ambiguous, notFound } from '#operations/refusal';
import { suggest } from '#operations/suggest';
import { keyOf } from './definitions.js';
import type { Defined, Kind } from './definitions.js';
import { slugOf } from './slug.js';

/** The definitions of one kind, by every name they go under. Deleted ones are kept, because runs refer to them. */
export class Directory<K extends Kind> {
  readonly byUuid = new Map<string, Defined<K>>();
  private readonly byAlias = new Map<string, Defined<K>[]>();
  private inOrder: readonly Defined<K>[] | undefined;
  /** The UUIDs of those that have changed since `inOrder` was made. */
  private readonly unsorted = new Set<string>();

  /** With a `base`, this holds changes that lie over it and leave it as it is. */
  constructor(
    readonly kind: K,
    private readonly base?: Directory<K>,
  ) {}

  all(): Defined<K>[] {
    const own = [...this.byUuid.values()].filter(({ deleted }) => !deleted);
    return this.base ? [...this.base.all().filter(({ uuid }) => !this.byUuid.has(uuid)), ...own] : own;
  }

  /** In the order of their keys. A run that updates one entity must not cost the next reader a sort of all. */
  sorted(): readonly Defined<K>[] {
    const { inOrder, unsorted } = this;
    if (inOrder && unsorted.size === 0) return inOrder;
    const changed = inOrder ? [...unsorted].map((uuid) => this.byUuid.get(uuid)!) : this.all();
    const added = changed
      .flatMap((item) => (item.deleted ? [] : { key: keyOf(item), item }))
      .toSorted((a, b) => (a.key < b.key ? -1 : 1));
    const kept = inOrder?.filter(({ uuid }) => !unsorted.has(uuid)) ?? [];
    const merged: Defined<K>[] = [];
    let next = 0;
    for (const { key, item } of added) {
      for (const end = placeOf(key, kept); next < end; next++) merged.push(kept[next]!);
      merged.push(item);
    }
    unsorted.clear();
    return (this.inOrder = merged.concat(kept.slice(next)));
  }

  /** The only look-up that gives a deleted one unasked. */
  withUuid(uuid: string): Defined<K> | undefined {
    return this.byUuid.get(uuid) ?? this.base?.withUuid(uuid);
  }

  withKey(key: string, visible: (item: Defined<K>) => boolean = () => true): Defined<K> | undefined {
    return this.everCalled(key).find((item) => !item.deleted && keyOf(item) === key && visible(item));
  }

  /** By UUID or key alone, which cannot be ambiguous. */
  withReference(reference: string): Defined<K> | undefined {
    const item = this.withUuid(slugOf(reference));
    return item && !item.deleted ? item : this.withKey(slugOf(reference));
  }

  /** Those that have this key, slug or name. */
  called(alias: string): Defined<K>[] {
    return this.everCalled(alias).filter(({ deleted }) => !deleted);
  }

  /** The deleted ones that had this UUID, key, slug or name. */
  deleted(reference: string): Defined<K>[] {
    const item = this.withUuid(slugOf(reference));
    return (item ? [item] : this.everCalled(slugOf(reference))).filter(({ deleted }) => deleted);
  }

  /** What a UUID, key, slug or name stands for, in that order of preference. Several matches are refused. */
  find(reference: string, visible: (item: Defined<K>) => boolean = () => true): Defined<K> | undefined {
    const alias = slugOf(reference);
    const exact = this.withReference(alias);
    if (exact && visible(exact)) return exact;
    const called = this.called(alias).filter(visible);
    const bySlug = called.filter(({ slug }) => slug === alias);
    const matches = bySlug.length > 0 ? bySlug : called;
    if (matches.length > 1) throw ambiguous(this.kind, reference, matches.map(keyOf).toSorted());
    return matches[0];
  }

  resolve(reference: string, visible: (item: Defined<K>) => boolean = () => true): Defined<K> {
    const found = this.find(reference, visible);
    if (found) return found;
    const candidates = this.all().filter(visible);
    const names = candidates.map((item) => (reference.includes('/') ? keyOf(item) : item.slug));
    throw notFound(this.kind, reference, suggest(reference, names));
  }

  put(item: Defined<K>): void {
    const old = this.byUuid.get(item.uuid);
    for (const alias of old ? aliasesOf(old) : []) {
      this.byAlias.set(
        alias,
        this.byAlias.get(alias)!.filter((other) => other !== old),
      );
    }
    this.byUuid.set(item.uuid, item);
    if (this.inOrder) this.unsorted.add(item.uuid);
    for (const alias of aliasesOf(item)) {
      if (!this.byAlias.get(alias)?.push(item)) this.byAlias.set(alias, [item]);
    }
  }

  private everCalled(alias: string): Defined<K>[] {
    const own = this.byAlias.get(alias) ?? [];
    return this.base ? [...own, ...this.base.everCalled(alias).filter(({ uuid }) => !this.byUuid.has(uuid))] : own;
  }
}

/** How many of the items, which are in order, come before the key. */
function placeOf<K extends Kind>(key: string, items: Defined<K>[]): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyOf(items[middle]!) < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

function aliasesOf(item: Defined): Set<string> {
  return new Set([keyOf(item), item.slug, slugOf(item.name ?? item.slug)]);
}
