import './steps.css';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { StepsAnswer } from '#runs/diagnosis/get-run-steps';
import type { Request } from '../../../api.js';
import { go, linkHere, usePlace, useZone } from '../../../place.js';
import { useAnswer } from '../../../queries.js';
import { Duration, Time } from '../../../ui/facts.js';
import { counted } from '../../../ui/numbers.js';
import { Empty, Loaded } from '../../../ui/states.js';
import { Rows, indicesOf } from '../rows.js';
import type { Slice } from '../rows.js';
import { SearchBox } from '../search-box.js';
import { ROOMY } from '../../../every-item.js';
import { partOf } from '../subject.js';
import type { Subject } from '../subject.js';
import { StepLine } from './step-line.js';
import type { Scale } from './step-line.js';

/** So many always fit one answer, with all their tries. */
const BLOCK = 100;
const ROW_HEIGHT = 32;
/** How much of the track the known times take while the run goes on, in percent. */
const KNOWN_PART = 88;

function useBlock({ path, query }: Request, block: number): UseQueryResult<StepsAnswer> {
  const paging = { offset: block * BLOCK, limit: BLOCK, ...ROOMY };
  return useAnswer({ path, query: { ...query, ...paging } }, { live: true, keep: true });
}

function Block({ request, slice, scale }: { request: Request; slice: Slice; scale: Scale }): ReactNode {
  const [{ data, error }, zone] = [useBlock(request, slice.block), useZone()];
  return indicesOf(slice).map((i) => {
    const step = data?.items[i % BLOCK];
    return step ? (
      <StepLine
        key={i}
        step={step}
        scale={scale}
        zone={zone}
        inTree={!request.query?.search && !request.query?.status}
      />
    ) : (
      <div key={i} className="dim">
        {error?.message ?? '…'}
      </div>
    );
  });
}

export function Timeline(subject: Subject): ReactNode {
  const { params } = usePlace();
  const { stepCounts, finishedAt } = subject.run;
  const [search, status] = [params.get('stepName') || undefined, params.get('stepStatus') || undefined];
  const request = partOf(subject, 'steps', { search, status });
  const query = useBlock(request, 0);
  const counts = Object.entries({ ...(status && { [status]: 0 }), ...stepCounts });
  const all = counts.reduce((sum, [, count]) => sum + count, 0);
  if (all === 0) return <Empty title="No step is recorded.">Steps show here as they begin or are reported.</Empty>;
  return (
    <>
      <div className="row">
        <SearchBox label="Find a step" value={search} onSearch={(stepName) => go(linkHere({ stepName }), true)} />
        <select
          aria-label="Status of the steps"
          value={status ?? ''}
          onChange={({ target }) => go(linkHere({ stepStatus: target.value }), true)}
        >
          <option value="">{counted(all, 'step')}</option>
          {counts.map(([name, count]) => (
            <option key={name} value={name}>
              {name}: {count.toLocaleString('en')}
            </option>
          ))}
        </select>
        {(search ?? status) && <a href={linkHere({ stepName: null, stepStatus: null })}>Show all steps</a>}
      </div>
      <Loaded query={query}>
        {({ total, span }) => {
          if (total === 0) return <Empty title="No step matches.">Try another name or status.</Empty>;
          const [from, to] = [Date.parse(span?.from ?? ''), Date.parse(span?.to ?? '')];
          const scale: Scale = (at) => ((Date.parse(at) - from) / (to - from || 1)) * (finishedAt ? 100 : KNOWN_PART);
          return (
            <div>
              <div className="run-step run-axis dim">
                <span>Step</span>
                <span>Status</span>
                <span>Took</span>
                <span>
                  <Time at={span?.from} />
                  <span>
                    {finishedAt && span ? (
                      <>
                        +<Duration ms={to - from} />
                      </>
                    ) : (
                      'ongoing'
                    )}
                  </span>
                </span>
                <span>Last error</span>
              </div>
              <Rows
                key={`${search} ${status}`}
                label="Timeline"
                className="run-timeline"
                count={total}
                rowHeight={ROW_HEIGHT}
                blockSize={BLOCK}
              >
                {(slice) => <Block key={slice.block} request={request} slice={slice} scale={scale} />}
              </Rows>
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
