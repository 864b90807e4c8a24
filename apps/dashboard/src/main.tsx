import './base.css';
import './bar.css';
import './tables.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { SIGNED_OUT, hasSession } from './api.js';
import { usePlace } from './place.js';
import { queries } from './queries.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';

function App(): ReactNode {
  const [signedIn, setSignedIn] = useState(hasSession);
  const hasLink = usePlace().parts[0] === 'sign-in';
  useEffect(() => addEventListener(SIGNED_OUT, () => setSignedIn(false)), []);
  useEffect(() => setSignedIn((was) => was && !hasLink), [hasLink]);
  function enter(): void {
    // What the last user was shown must not reach this one.
    queries.getQueryCache().clear();
    setSignedIn(true);
  }
  return signedIn && !hasLink ? <Shell /> : <SignIn onDone={enter} />;
}

createRoot(document.getElementById('root')!).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
