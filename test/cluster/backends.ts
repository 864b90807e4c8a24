import { newPostgresLog } from './servers.js';

/** Each gives the address of an empty shared log. */
export const BACKENDS: Record<string, () => Promise<string>> = {
  PostgreSQL: newPostgresLog,
};
