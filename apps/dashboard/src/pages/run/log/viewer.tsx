import { useLayoutEffect, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import { go, linkHere, usePlace } from '../../../place.js';
import type { Params } from '../../../place.js';
import { counted } from '../../../ui/numbers.js';
import { REVEALED } from '../reveal.js';
import { Rows, indicesOf } from '../rows.js';
import type { RowsHandle, Slice } from '../rows.js';
import { SearchBox } from '../search-box.js';
import { countIn } from '../subject.js';
import { Line } from './line.js';
import { BLOCK, useBlock } from './log-source.js';
import type { LogSource } from './log-source.js';
import { Matches } from './matches.js';

const ROW_HEIGHT = 20;
/** A longer line may not fit a phone's screen, so the chosen one is repeated, wrapped. */
const WRAPPED_FROM = 36;

interface BlockProps {
  source: LogSource;
  slice: Slice;
  chosen: number | undefined;
  marked: string | undefined;
  linkOf: (line: number) => string;
}

function Block({ source, slice, chosen, marked, linkOf }: BlockProps): ReactNode {
  const { data, error, refetch } = useBlock(source, slice.block);
  // The nearer neighbour is read ahead, so that scrolling into it shows no gap.
  const ahead = slice.block + (slice.from % BLOCK < BLOCK / 2 ? -1 : 1);
  useBlock(source, ahead >= 0 && ahead * BLOCK < source.totalLines ? ahead : slice.block);
  return indicesOf(slice).map((i) =>
    error && !data ? (
      <div key={i} className="run-line dim">
        {error.message}{' '}
        <button className="plain" onClick={() => void refetch()}>
          Try again
        </button>
      </div>
    ) : (
      <Line
        key={i}
        line={i + 1}
        href={linkOf(i + 1)}
        text={data?.[i % BLOCK]}
        isChosen={i + 1 === chosen}
        marked={marked}
      />
    ),
  );
}

function WholeLine({ source, line }: { source: LogSource; line: number }): ReactNode {
  const text = useBlock(source, Math.floor((line - 1) / BLOCK)).data?.[(line - 1) % BLOCK] ?? '';
  return (
    text.length > WRAPPED_FROM && (
      <div>
        <p className="dim">Line {line}, wrapped</p>
        <pre className="run-text" role="group" aria-label="The chosen line, wrapped" tabIndex={0}>
          {text}
        </pre>
      </div>
    )
  );
}

interface Props {
  source: LogSource;
  /** What names this log in an address. */
  place: Params;
  isLive: boolean;
}

export function Viewer({ source, place, isLive }: Props): ReactNode {
  const { params } = usePlace();
  const { request, totalLines } = source;
  const [line, search, regex] = [countIn(params, 'line'), params.get('find') || undefined, params.has('regex')];
  const rows = useRef<RowsHandle>(null);
  const [follows, setFollows] = useState(line === undefined);
  const link = linkHere({ ...place, line: null });
  const linkOf = (number: number): string => `${link}&line=${number}`;
  function show(number: number): void {
    setFollows(false);
    rows.current!.show(number - 1);
  }
  useLayoutEffect(() => {
    if (line === undefined) return undefined;
    const showChosen = (): void => show(line);
    showChosen();
    addEventListener(REVEALED, showChosen);
    return () => removeEventListener(REVEALED, showChosen);
  }, [line]);
  useLayoutEffect(() => {
    if (follows) rows.current!.show(totalLines);
  }, [follows, totalLines]);
  return (
    <>
      <div className="row">
        <SearchBox label="Search the log" value={search} onSearch={(find) => go(linkHere({ ...place, find }), true)} />
        <label>
          <input
            type="checkbox"
            checked={regex}
            onChange={() => go(linkHere({ view: 'log', regex: regex ? null : 1 }), true)}
          />
          Pattern
        </label>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            const number = Number(new FormData(event.currentTarget).get('line'));
            show(number);
            go(linkOf(number));
          }}
        >
          <input
            className="run-go"
            name="line"
            type="number"
            min={1}
            required
            aria-label="Go to line"
            placeholder="Go to line"
          />
        </form>
        <button onClick={() => show(1)}>Start</button>
        <button onClick={() => rows.current!.show(totalLines)}>End</button>
        {isLive && (
          <label>
            <input type="checkbox" checked={follows} onChange={() => setFollows(!follows)} />
            Follow
          </label>
        )}
        <span className="dim">{counted(totalLines, 'line')}</span>
      </div>
      {search && <Matches request={request} search={search} regex={regex} line={line} linkOf={linkOf} />}
      {line !== undefined && line > totalLines && <p className="notice warn">This log has no line {line}.</p>}
      <Rows
        ref={rows}
        label="Log lines"
        className="run-log"
        count={totalLines}
        rowHeight={ROW_HEIGHT}
        blockSize={BLOCK}
        onBack={() => setFollows(false)}
      >
        {(slice) => (
          <Block
            key={slice.block}
            source={source}
            slice={slice}
            chosen={line}
            marked={regex ? undefined : search}
            linkOf={linkOf}
          />
        )}
      </Rows>
      {line !== undefined && line <= totalLines && <WholeLine key={line} source={source} line={line} />}
    </>
  );
}
