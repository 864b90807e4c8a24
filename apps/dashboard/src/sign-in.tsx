import { useMutation } from '@tanstack/react-query';
import { useEffect } from 'react';
import type { ReactNode } from 'react';
import { signIn } from './api.js';
import { go, usePlace } from './place.js';
import { Page } from './ui/layout.js';
import { Problem } from './ui/states.js';

export function SignIn({ onDone }: { onDone: () => void }): ReactNode {
  const { parts, params } = usePlace();
  const code = parts[0] === 'sign-in' ? params.get('code') : null;
  const { mutate, error, isPending } = useMutation({ mutationFn: signIn, onSuccess: onDone });
  useEffect(() => {
    if (code === null) return;
    go('#/', true);
    mutate({ code });
  }, [code, mutate]);
  return (
    <main className="narrow">
      <Page title="Sign in to Runlens">
        <form
          className="card"
          onSubmit={(event) => {
            event.preventDefault();
            mutate({ token: new FormData(event.currentTarget).get('token') as string });
          }}
        >
          <label>
            Token
            <input name="token" type="password" autoComplete="current-password" required autoFocus />
          </label>
          {error && <Problem error={error} />}
          <button className="primary" disabled={isPending}>
            Sign in
          </button>
          <p className="dim">
            An admin makes one with <code>runlens token create --user NAME</code>. On the server&apos;s own machine,
            open the link that <code>runlens serve</code> printed.
          </p>
        </form>
      </Page>
    </main>
  );
}
