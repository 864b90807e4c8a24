import './log.css';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { ReactNode } from 'react';
import type { StepsAnswer } from '#runs/diagnosis/get-run-steps';
import type { LogAnswer } from '#runs/logs/get-run-log';
import { go, usePlace } from '../../../place.js';
import { useAnswer } from '../../../queries.js';
import { Empty, Hints, Loaded } from '../../../ui/states.js';
import { SearchBox } from '../search-box.js';
import { ROOMY } from '../../../every-item.js';
import { countIn, logLink, partOf } from '../subject.js';
import type { Subject } from '../subject.js';
import { readLog } from './log-source.js';
import { Viewer } from './viewer.js';

/** New log text is not a change of the run, so the page's watch does not tell of it. */
const POLL_MS = 1000;
const LISTED_STEPS = 300;

function Choice({ subject, head }: { subject: Subject; head: LogAnswer | undefined }): ReactNode {
  const [search, setSearch] = useState('');
  const element = head?.element ?? undefined;
  const wanted = { logged: true, search: search || undefined, limit: LISTED_STEPS, ...ROOMY };
  const steps = useAnswer<StepsAnswer>(partOf(subject, 'steps', wanted), { live: true, keep: true }).data;
  const own = useAnswer<StepsAnswer>(partOf(subject, 'steps', { element }), { live: true, enabled: Boolean(element) });
  const [listed, tries] = [steps?.items ?? [], own.data?.items[0]?.tries ?? []];
  if (listed.length === 0 && !search) return null;
  function choose(step: string): void {
    const attempt = listed.find((one) => one.element === step)?.keptFrom;
    go(logLink({ step, ...(attempt && { attempt }) }));
  }
  return (
    <div className="row run-choice">
      <select aria-label="Step" value={element ?? ''} onChange={({ target }) => choose(target.value)}>
        {!listed.some((step) => step.element === element) && (
          <option value={element ?? ''}>{element ?? 'Choose a step'}</option>
        )}
        {listed.map((step) => (
          <option key={step.element} value={step.element}>
            {step.element} ({step.status})
          </option>
        ))}
        {steps?.hasMore && <option disabled>{steps.total - steps.returned} more: narrow the list</option>}
      </select>
      {(search || steps?.hasMore) && <SearchBox label="Narrow the steps" value={search} onSearch={setSearch} />}
      {tries.length > 1 && (
        <select
          aria-label="Try"
          value={head!.stepAttempt!}
          onChange={({ target }) => go(logLink({ step: element!, try: Number(target.value) }))}
        >
          {head!.stepAttempt! < tries[0]!.attempt && (
            <option value={head!.stepAttempt!}>Try {head!.stepAttempt}</option>
          )}
          {tries.map(({ attempt, status, logged }) => (
            <option key={attempt} value={attempt} disabled={!logged}>
              Try {attempt} ({status}
              {!logged && ', no log'})
            </option>
          ))}
        </select>
      )}
    </div>
  );
}

export function Log(subject: Subject): ReactNode {
  const { params } = usePlace();
  const { attempt, finishedAt } = subject.run;
  const asked = partOf(subject, 'log', {
    element: params.get('step') || undefined,
    stepAttempt: countIn(params, 'try'),
  });
  const query = useQuery({
    queryKey: ['live', asked],
    queryFn: ({ signal }) => readLog(asked, { tail: 1 }, signal),
    refetchInterval: finishedAt ? false : POLL_MS,
    // A link to a line spells out the step and try that were the default, and is still the same log.
    placeholderData: (last, before) => {
      const { element, stepAttempt, attempt: own } = asked.query!;
      const same = (before?.queryKey[1] as typeof asked | undefined)?.query?.attempt === own;
      return same && last?.element === element && last?.stepAttempt === stepAttempt ? last : undefined;
    },
  });
  return (
    <>
      <Choice subject={subject} head={query.data} />
      <Loaded query={query}>
        {({ element, stepAttempt, totalLines, passages, hints: all }) => {
          // The others speak of this one-line answer's size, not of the log.
          const hints = all.filter((hint) => !/maxBytes|more elements/.test(hint));
          if (element === null || stepAttempt === null || !totalLines)
            return (
              <Empty title="There are no lines to show.">
                {hints.join(' ') || 'Nothing has been written to this log.'}
              </Empty>
            );
          const request = partOf(subject, 'log', { element, stepAttempt });
          return (
            <>
              <Hints hints={hints} />
              <Viewer
                key={JSON.stringify(request)}
                source={{ request, totalLines, lastLine: passages[0]?.lines[0] ?? '', hints }}
                place={{ attempt, step: element, try: stepAttempt }}
                isLive={!finishedAt}
              />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
