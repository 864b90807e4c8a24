import { shorten } from '#evidence/clean';
import { Required, nested, text } from '#operations/fields';
import { isObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_LIMIT, OffsetPaged, pageOf } from '#operations/paging';
import { invalid } from '#operations/refusal';
import { CatalogSight } from '../catalog-sight.js';
import type { Catalog } from '../catalog.js';
import type { Defined } from '../definitions.js';

const MAX_WORDS = 12;
const SEARCHED_LENGTH = 2000;
/** These scripts put no spaces between words, so a word may start anywhere. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Hangul}]/u;

type Item = Defined<'Resource' | 'Team' | 'Entity'>;

/** Its words, each between spaces: those of its slug and name, and all of them. */
interface Entry {
  item: Item;
  names: string;
  all: string;
}

const entries = new WeakMap<Item, Entry>();
const lists = new WeakMap<CatalogSight, Entry[]>();

/** Words without case, accents or punctuation. Upper case comes first, which takes ß to ss and ς to σ. */
function fold(words: string): string {
  const plain = /^[ -~]*$/.test(words)
    ? words.toLowerCase()
    : words
        .toUpperCase()
        .toLowerCase()
        .normalize('NFKD')
        .replace(/[\u0300-\u036f]/g, '')
        .replaceAll('ς', 'σ')
        .normalize();
  return plain.replace(/[^\p{L}\p{N}\p{M}]+/gu, ' ').trim();
}

function entryOf(item: Item): Entry {
  let entry = entries.get(item);
  if (entry) return entry;
  const { slug, name = slug, description = '' } = item;
  const spellings = new Set([slug, name, name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')].map(fold));
  const values =
    item.kind === 'Entity'
      ? [
          item.resource,
          item.team,
          ...Object.values(item.properties ?? {}).flatMap((value) => (isObject(value) ? Object.values(value) : value)),
        ]
      : [];
  const rest = [description, ...values.filter((value) => typeof value === 'string')]
    .join(' ')
    .slice(0, SEARCHED_LENGTH);
  const names = `| ${[...spellings].join(' | ')} |`;
  entries.set(item, (entry = { item, names, all: [names, fold(rest), ''].join(' ') }));
  return entry;
}

/** 0 unless every word is found. A whole name beats whole words, those beat prefixes, and names beat the rest. */
function scorerFor(query: string): (entry: Entry) => number {
  const words = query
    .split(' ')
    .map((word) => ({ word, start: UNSPACED.test(word) ? word : ` ${word}`, whole: ` ${word} ` }));
  const [exact, leading] = [`| ${query} |`, `| ${query}`];
  return ({ names, all }) => {
    let score = 0;
    for (const { word, start, whole } of words) {
      if (!all.includes(word)) return 0;
      const own = names.includes(whole)
        ? 8
        : names.includes(start)
          ? 6
          : all.includes(whole)
            ? 3
            : all.includes(start)
              ? 2
              : word.length > 2 && names.includes(word)
                ? 1
                : 0;
      if (own === 0) return 0;
      score += own;
    }
    return score + (names.includes(exact) ? 100 : names.includes(leading) ? 2 : 0);
  };
}

export interface SearchRow {
  kind: string;
  uuid: string;
  slug: string;
  name: string;
  /** These two are an entity's. */
  resource?: string;
  team?: string | null;
  description?: string;
}

class SearchBody extends OffsetPaged {
  @Required(text(), 'Words, or their beginnings.') query!: string;
}

class SearchInput {
  @Required(nested(SearchBody)) body!: SearchBody;
}

export const searchCatalog: Operation<SearchInput, { catalog: Catalog }> = {
  name: 'search_catalog',
  description:
    'Find resources, teams and entities by words in their names, descriptions and properties, best first: {"body":{"query":"api gate"}}',
  kind: 'read',
  collection: 'explore',
  route: { method: 'POST', path: '/catalog/search' },
  input: SearchInput,
  handle({ body: { query, limit = DEFAULT_LIMIT, offset, cursor, maxBytes } }, caller, { catalog }) {
    const words = fold(query);
    if (words === '' || words.split(' ').length > MAX_WORDS)
      throw invalid(`query must hold 1 to ${MAX_WORDS} words.`, 'query_catalog lists entities without any.');
    const sight = CatalogSight.of(caller, catalog);
    const others = (): Item[] =>
      [...catalog.of('Resource').sorted(), ...catalog.of('Team').sorted()].filter(sight.sees);
    const list = lists.get(sight) ?? [...others(), ...sight.entities].map(entryOf);
    lists.set(sight, list);

    const scoreOf = scorerFor(words);
    const byScore: Item[][] = [];
    for (const entry of list) {
      const score = scoreOf(entry);
      if (score > 0) (byScore[score] ??= []).push(entry.item);
    }
    const first = cursor ?? offset;
    const ranks = byScore.filter(Boolean).toReversed();
    const total = ranks.reduce((sum, rank) => sum + rank.length, 0);
    const page = ranks.flatMap((rank) => rank.slice(0, first + limit)).slice(first, first + limit);
    const rows = page.map((item): SearchRow => ({
      kind: item.kind.toLowerCase(),
      uuid: item.uuid,
      slug: item.slug,
      name: item.name ?? item.slug,
      ...(item.kind === 'Entity' && { resource: item.resource, team: item.team ?? null }),
      description: item.description && shorten(item.description, 160),
    }));
    return pageOf(
      rows,
      total,
      first,
      maxBytes,
      total === 0
        ? [
            caller.rights.canSomewhere('read')
              ? 'Every word must be found. Try fewer, or shorter ones.'
              : 'You have no role that lets you read. Ask an admin.',
          ]
        : [],
    );
  },
};
