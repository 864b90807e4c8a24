import { useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Request } from '../../../api.js';
import { go } from '../../../place.js';
import { counted } from '../../../ui/numbers.js';
import { Loaded } from '../../../ui/states.js';
import { LineLink } from '../line-link.js';
import { clipped } from '../subject.js';
import { readLog } from './log-source.js';

const PAGE_BYTES = 16_000;

interface Props {
  request: Request;
  search: string;
  regex: boolean;
  /** The chosen line. */
  line: number | undefined;
  linkOf: (line: number) => string;
}

/** The server searches the whole log, and gives the matches a page at a time. */
export function Matches({ request, search, regex, line = 0, linkOf }: Props): ReactNode {
  const query = useInfiniteQuery({
    queryKey: ['matches', request, search, regex],
    queryFn: ({ pageParam: startLine, signal }) =>
      readLog(request, { search, regex, context: 0, startLine, maxBytes: PAGE_BYTES }, signal),
    initialPageParam: 1,
    getNextPageParam: ({ nextStartLine }) => nextStartLine,
    refetchOnWindowFocus: false,
    gcTime: 0,
    select: ({ pages }) => ({
      total: pages[0]!.matches ?? 0,
      found: pages
        .flatMap(({ passages }) => passages)
        .flatMap(({ startLine, lines }) => lines.map((text, i) => ({ number: startLine + i, text }))),
    }),
  });
  const { hasNextPage, fetchNextPage, isFetching } = query;
  async function next(): Promise<void> {
    const after = ({ number }: { number: number }): boolean => number > line;
    let state = query;
    while (state.hasNextPage && !state.isError && !state.data?.found.some(after)) state = await fetchNextPage();
    const match = state.data?.found.find(after) ?? state.data?.found[0];
    if (match) go(linkOf(match.number), true);
  }
  return (
    <Loaded query={query}>
      {({ total, found }) => {
        const before = found.findLast(({ number }) => number < line);
        return (
          <>
            <div className="row">
              <span role="status">{total === 0 ? 'No line matches.' : counted(total, 'matching line')}</span>
              <button disabled={!before} onClick={() => go(linkOf(before!.number), true)}>
                Previous match
              </button>
              <button disabled={total === 0} onClick={() => void next()}>
                Next match
              </button>
            </div>
            {total > 0 && (
              <div className="run-lines run-matches" role="group" aria-label="Matches">
                {found.map(({ number, text }) => (
                  <LineLink key={number} href={linkOf(number)} line={number} text={clipped(text, 300)} />
                ))}
                {hasNextPage && (
                  <button className="plain" disabled={isFetching} onClick={() => void fetchNextPage()}>
                    Show more matches
                  </button>
                )}
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
