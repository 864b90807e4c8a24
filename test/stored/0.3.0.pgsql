CREATE FUNCTION runlens_append(id bigint, sender text, streams text[], expected integer[], sizes integer[], appends integer[], revisions integer[], types text[], versions integer[], times bigint[], datas text[], blobs bytea[]) RETURNS integer[]
    LANGUAGE plpgsql
    AS $$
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
      PERFORM pg_notify('runlens', sender);
    END IF;
    RETURN coalesce(earlier || accepted, '{}');
  END $$;
CREATE TABLE runlens_events (
    "position" bigint NOT NULL,
    batch bigint NOT NULL,
    recorded_at bigint NOT NULL,
    revision integer NOT NULL,
    version integer NOT NULL,
    stream text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    data text NOT NULL,
    bytes bytea
);
CREATE TABLE runlens_log (
    format integer NOT NULL,
    "position" bigint NOT NULL
);
INSERT INTO runlens_events VALUES (2, 3723395087037714786, 1234, 2, 1, 'a', 'Noted', '"日本語"', NULL);
INSERT INTO runlens_events VALUES (3, 3723395087037714786, 1234, 3, 2, 'a', 'Bulk', '{"n":1}', '\x00ff');
INSERT INTO runlens_log VALUES (3, 3);
ALTER TABLE ONLY runlens_events
    ADD CONSTRAINT runlens_events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY runlens_events
    ADD CONSTRAINT runlens_events_stream_revision_key UNIQUE (stream, revision);
