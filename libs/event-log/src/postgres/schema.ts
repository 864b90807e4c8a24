import { FORMAT_VERSION } from '../event-log.js';
import { NewerFormat } from '../storage-errors.js';
import type { Server } from './server.js';

export const CHANNEL = 'runlens';
const MIGRATION_LOCK = 7411;
const MIGRATION_MS = 60_000;

// Data is text, since jsonb takes neither \u0000 nor half a surrogate pair. `batch` names the commit of a row.
const TABLES = `
  CREATE TABLE runlens_log (format integer NOT NULL, position bigint NOT NULL);
  INSERT INTO runlens_log VALUES (${FORMAT_VERSION}, 0);
  CREATE TABLE runlens_events (
    position bigint PRIMARY KEY,
    batch bigint NOT NULL,
    recorded_at bigint NOT NULL,
    revision integer NOT NULL,
    version integer NOT NULL,
    stream text COLLATE "C" NOT NULL,
    type text NOT NULL,
    data text NOT NULL,
    bytes bytea,
    UNIQUE (stream, revision)
  );`;

// Positions come from a row that stays locked until the commit, so they are in commit order, and a follower that has
// seen one has seen all before it. A sequence would not give that. The lock is taken and freed within one statement,
// so a client that freezes cannot hold it. It gives the numbers of the appends that are stored, by this call or an
// earlier one of the same batch. Of two that expect the same revision, the first wins; a null expects nothing.
const APPEND = `
  CREATE FUNCTION runlens_append(
    id bigint, sender text, streams text[], expected integer[], sizes integer[],
    appends integer[], revisions integer[], types text[], versions integer[], times bigint[], datas text[], blobs bytea[]
  ) RETURNS integer[] LANGUAGE plpgsql AS $append$
  DECLARE
    head bigint;
    added bigint;
    earlier integer[];
    accepted integer[];
  BEGIN
    SELECT position INTO head FROM runlens_log FOR UPDATE;
    SELECT array_agg(n) FILTER (WHERE turn = 1 AND resent), array_agg(n) FILTER (WHERE fits AND (turn = 1 OR size = 0) OR unchecked)
    INTO earlier, accepted
    FROM (
      SELECT n, size,
        row_number() OVER (PARTITION BY name, after, size = 0 ORDER BY n) AS turn,
        after IS NULL AS unchecked, after = top AS fits,
        top > after AND (SELECT batch = id FROM runlens_events WHERE stream = name AND revision = after + 1) AS resent
      FROM unnest(streams, expected, sizes) WITH ORDINALITY AS one(name, after, size, n),
        LATERAL (SELECT coalesce(max(revision), 0) AS top FROM runlens_events WHERE stream = name) AS known
    ) AS judged;
    INSERT INTO runlens_events
    SELECT head + row_number() OVER (ORDER BY place), id, at, revision, version, name, type, data, bytes
    FROM unnest(appends, revisions, types, versions, times, datas, blobs)
        WITH ORDINALITY AS event(n, revision, type, version, at, data, bytes, place)
      JOIN unnest(streams) WITH ORDINALITY AS one(name, n) USING (n)
    WHERE n IN (SELECT unnest(accepted));
    GET DIAGNOSTICS added = ROW_COUNT;
    IF added > 0 THEN
      UPDATE runlens_log SET position = head + added;
      PERFORM pg_notify('${CHANNEL}', sender);
    END IF;
    RETURN coalesce(earlier || accepted, '{}');
  END $append$;`;

// One statement under a lock: of nodes that start together, one makes all of it, and the others find it whole.
const MIGRATE = `
  DO $migrate$ BEGIN
    PERFORM pg_advisory_xact_lock(${MIGRATION_LOCK});
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
      RAISE 'The database has the encoding %, and Runlens needs UTF8.', current_setting('server_encoding');
    END IF;
    IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = ANY (current_schemas(false)) AND tablename = 'runlens_log') THEN
      ${TABLES} ${APPEND}
    END IF;
  END $migrate$`;

/** Makes the tables where there are none, and refuses those of a newer format. */
export async function prepareSchema(server: Server): Promise<void> {
  await server.query({ text: MIGRATE }, MIGRATION_MS);
  const [[format] = [0]] = await server.query<[number]>({ text: 'SELECT format FROM runlens_log' }, MIGRATION_MS);
  if (format > FORMAT_VERSION) throw new NewerFormat(server.where, format);
}
