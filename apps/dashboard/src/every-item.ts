import { useQuery } from '@tanstack/react-query';
import type { UseQueryResult } from '@tanstack/react-query';
import type { Page } from '#operations/paging';
import { rest } from './api.js';
import type { Request } from './api.js';

/** The most that an answer may hold. */
export const ROOMY = { maxBytes: 1_048_576 };

/** All pages of a short list. With `everyMs`, one that has come is asked for again that often. */
export function useEveryItem<Item>(
  { path, query }: Request,
  { everyMs, live }: { everyMs?: number; live?: boolean } = {},
): UseQueryResult<Item[]> {
  return useQuery({
    queryKey: [live ? 'live' : 'once', 'every item', path, query],
    refetchInterval: ({ state }) => state.data !== undefined && everyMs,
    async queryFn({ signal }) {
      const items: Item[] = [];
      for (let more = true; more;) {
        const page = await rest<Page<Item>>({
          path,
          query: { ...query, ...ROOMY, limit: 500, offset: items.length },
          signal,
        });
        items.push(...page.items);
        more = page.hasMore;
      }
      return items;
    },
  });
}
