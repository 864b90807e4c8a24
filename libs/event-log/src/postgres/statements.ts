import type { QueryConfig } from 'pg';

/** Each is prepared once on a connection, under its name. */
const statement =
  (name: string, text: string) =>
  (...values: unknown[]): QueryConfig => ({ name, text, values });

/** A follower passes at most this many positions at once, so that streams it does not want cannot time it out. */
const SCANNED = 20_000;
const COLUMNS = 'stream, revision, type, version, recorded_at, data, bytes';

export type EventRow = [string, number, string, number, string, string, Buffer | null];

export const APPEND = statement('append', 'SELECT runlens_append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)');

export const READ = statement(
  'read',
  `SELECT ${COLUMNS}, n::integer
  FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::boolean[]) WITH ORDINALITY AS one(name, first, most, backward, n),
    LATERAL (
      (SELECT * FROM runlens_events WHERE NOT backward AND stream = name AND revision >= first ORDER BY revision LIMIT most)
      UNION ALL
      (SELECT * FROM runlens_events WHERE backward AND stream = name AND revision <= first ORDER BY revision DESC LIMIT most)
    ) AS found
  ORDER BY n, CASE WHEN backward THEN -revision ELSE revision END`,
);

const placeAt = (position: string): string =>
  `concat(${position}, '.', (SELECT batch FROM runlens_events WHERE position = ${position}))`;

/** There is one row even where there is no event. The last column: the log's end, and the places scanned from and to. */
export const FOLLOW = statement(
  'follow',
  `WITH scan AS MATERIALIZED (
    SELECT until, concat_ws(' ', head, ${placeAt('$1')}, ${placeAt('until')}) AS places
    FROM (SELECT position AS head, least(position, $1::bigint + ${SCANNED}) AS until FROM runlens_log) AS log
  )
  SELECT ${COLUMNS}, position || '.' || batch, places FROM scan LEFT JOIN LATERAL (
    SELECT * FROM runlens_events WHERE position > $1 AND position <= until AND stream ^@ ANY ($2::text[])
    ORDER BY position LIMIT $3
  ) AS found ON true ORDER BY position`,
);

export const DELETE = statement(
  'delete',
  `DELETE FROM runlens_events USING unnest($1::text[], $2::bigint[]) AS one(name, before)
  WHERE stream = name AND revision < before`,
);

export const REWRITE = statement(
  'rewrite',
  `UPDATE runlens_events SET data = json FROM unnest($1::text[], $2::integer[], $3::text[]) AS one(name, place, json)
  WHERE stream = name AND revision = place`,
);

export const CHECK = statement(
  'check',
  `SELECT 'Events of ' || name || ' are missing'
  FROM (
    SELECT stream AS name, min(revision) AS first, max(revision) AS last, count(*) AS size FROM runlens_events GROUP BY stream
  ) AS streams
  WHERE first + size - 1 <> last
    OR first > 1 AND (SELECT type <> ALL ($1::text[]) FROM runlens_events WHERE stream = name AND revision = first)
  LIMIT 10`,
);
