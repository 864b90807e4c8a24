import { useMutation } from '@tanstack/react-query';
import { useId, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import { queries } from '../queries.js';
import { Problem } from './states.js';

interface Props {
  label: string;
  question: string;
  /** What the person should know first, and any fields. */
  children?: ReactNode;
  tone?: 'primary' | 'danger';
  disabled?: boolean;
  act(this: void, fields: FormData): Promise<unknown>;
}

/** A button that asks before it acts. A refusal shows in the dialog; after success, every answer is asked for again. */
export function ConfirmButton({ label, question, children, tone, disabled, act }: Props): ReactNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  const [open, setOpen] = useState(false);
  const { mutate, reset, isPending, error } = useMutation({
    mutationFn: act,
    onSuccess() {
      dialog.current?.close();
      void queries.invalidateQueries();
    },
  });
  function ask(): void {
    reset();
    setOpen(true);
    dialog.current?.showModal();
  }
  return (
    <>
      <button type="button" className={tone} disabled={disabled} onClick={ask}>
        {label}
      </button>
      <dialog ref={dialog} aria-labelledby={id} onClose={() => setOpen(false)}>
        {open && (
          <form
            onSubmit={(event) => {
              event.preventDefault();
              event.stopPropagation();
              mutate(new FormData(event.currentTarget));
            }}
          >
            <h2 id={id}>{question}</h2>
            {children}
            {error && <Problem error={error} />}
            <div className="row end">
              <button type="button" autoFocus onClick={() => dialog.current?.close()}>
                Cancel
              </button>
              <button className={tone ?? 'primary'} disabled={isPending}>
                {label}
              </button>
            </div>
          </form>
        )}
      </dialog>
    </>
  );
}
