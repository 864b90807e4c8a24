import type { ReactNode } from 'react';
import { invalid, messageOf } from '#operations/refusal';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import type { Waiting } from '#runs/diagnosis/steps';
import { at, rest } from '../../api.js';
import { go, linkTo } from '../../place.js';
import { ConfirmButton } from '../../ui/confirm.js';
import { RerunAdvice } from './rerun-advice.js';
import { Values } from './values.js';

const ROUTES: Record<string, string> = { control_process_run: 'control', decide_approval: 'decision' };
const OUTCOMES: Record<string, string> = {
  applied: 'It took place',
  notApplied: 'It did not take place',
  failed: 'Fail the step',
};

interface Offer {
  route: string;
  body: { action?: string; element?: string; decision?: string; outcome?: string };
  why: string;
}

const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** The calls in `next` that change the run. */
function offersOf({ next }: FittedDiagnosis): Offer[] {
  return next.flatMap(({ tool, arguments: { body }, why }) =>
    ROUTES[tool] ? [{ route: ROUTES[tool], body: body as Offer['body'], why }] : [],
  );
}

function responseIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`The response is not JSON: ${messageOf(error)}`, 'Write an object, or leave it empty.');
  }
}

function send({ uuid }: FittedDiagnosis, { route, body }: Offer, fields: FormData): Promise<unknown> {
  const typed = (name: string): string | undefined => (fields.get(name) as string | null)?.trim() || undefined;
  const response = typed('response');
  return rest({
    path: at`/process-runs/${uuid}/${route}`,
    body: { ...body, comment: typed('comment'), response: response && responseIn(response) },
  });
}

const Comment = (): ReactNode => (
  <label>
    Comment (optional)
    <input name="comment" maxLength={2000} autoComplete="off" />
  </label>
);

const Which = ({ run }: { run: FittedDiagnosis }): ReactNode => (
  <p className="dim">
    {run.process} on {run.entity}, attempt {run.attempt}
  </p>
);

/** What may be done to the whole run. The keys close a question that was put about an earlier attempt. */
export function Controls({ run }: { run: FittedDiagnosis }): ReactNode {
  return offersOf(run)
    .filter(({ body }) => body.element === undefined)
    .map((offer) => {
      const action = offer.body.action!;
      const again = action === 'retry' || action === 'restart' ? action : undefined;
      async function act(fields: FormData): Promise<void> {
        await send(run, offer, fields);
        if (again) go(linkTo(['runs', run.uuid]));
      }
      return (
        <ConfirmButton
          key={`${action} ${run.attempt}`}
          label={capital(action)}
          question={`${capital(action)} this run?`}
          tone={action === 'stop' ? 'danger' : undefined}
          act={act}
        >
          <Which run={run} />
          <p>{offer.why}</p>
          {again && <RerunAdvice run={run} action={again} />}
          <Comment />
        </ConfirmButton>
      );
    });
}

function wordingOf({ kind, element }: Waiting, { decision = '', outcome }: Offer['body']): [string, string] {
  if (outcome) return [OUTCOMES[outcome] ?? outcome, `Settle ${element}?`];
  return kind === 'approval'
    ? [capital(decision), `${capital(decision)} ${element}?`]
    : [decision, `Answer ${element} with “${decision}”?`];
}

/** What this person may say to one waiting step. The keys close a question once the step waits anew. */
export function Answers({ run, wait }: { run: FittedDiagnosis; wait: Waiting }): ReactNode {
  const own = offersOf(run).filter(({ body }) => body.element !== undefined && body.element === wait.element);
  const [first] = own;
  if (!first) return null;
  // `next` lists only the first answers of a decision, and whoever may give one may give any.
  const offers = wait.answers?.map((decision): Offer => ({ ...first, body: { ...first.body, decision } })) ?? own;
  return (
    <div className="row">
      {offers.map((offer) => {
        const [label, question] = wordingOf(wait, offer.body);
        const tones = wait.kind === 'approval' ? ({ approve: 'primary', reject: 'danger' } as const) : undefined;
        return (
          <ConfirmButton
            key={`${label} ${run.attempt} ${wait.since}`}
            label={label}
            question={question}
            tone={tones?.[offer.body.decision as 'approve' | 'reject']}
            act={(fields) => send(run, offer, fields)}
          >
            <Which run={run} />
            {wait.question && <p>{wait.question}</p>}
            {offer.body.outcome ? <p>{offer.why}</p> : <Values values={run.parameters} />}
            {offer.body.outcome === 'applied' && (
              <label>
                Response, as JSON (optional)
                <textarea name="response" rows={3} spellCheck={false} />
              </label>
            )}
            <Comment />
          </ConfirmButton>
        );
      })}
    </div>
  );
}
