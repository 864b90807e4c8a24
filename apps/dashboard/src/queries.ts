import { QueryClient, keepPreviousData, useQuery } from '@tanstack/react-query';
import type { UseQueryResult } from '@tanstack/react-query';
import type { Me } from '#access/describe-me';
import { Refusal } from '#operations/refusal';
import { rest } from './api.js';
import type { Request } from './api.js';

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      retry: (failures, error) => failures < 2 && error instanceof Refusal && error.status >= 500,
    },
    // What was sent may be a secret, so it is not kept once its form is gone.
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

interface Options {
  /** Asked again whenever a run changes. */
  live?: boolean;
  /** While other arguments load, the last answer stays. */
  keep?: boolean;
  enabled?: boolean;
}

export function useAnswer<Answer>(request: Request, { live, keep, enabled }: Options = {}): UseQueryResult<Answer> {
  return useQuery({
    queryKey: [live ? 'live' : 'once', request],
    queryFn: ({ signal }) => rest<Answer>({ ...request, signal }),
    placeholderData: keep ? keepPreviousData : undefined,
    enabled,
  });
}

export const useMe = (): UseQueryResult<Me> => useAnswer<Me>({ path: '/me' });
