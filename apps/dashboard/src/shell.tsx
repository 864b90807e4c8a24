import { Component, Suspense, lazy, useEffect, useRef } from 'react';
import type { ReactNode } from 'react';
import { signOut } from './api.js';
import { useLive } from './live.js';
import { Overview } from './pages/overview/overview.js';
import { linkTo, usePlace } from './place.js';
import { useMe } from './queries.js';
import { Page } from './ui/layout.js';
import { Empty, Loading, Problem } from './ui/states.js';

const Runs = lazy(async () => ({ default: (await import('./pages/runs/runs.js')).Runs }));
const Run = lazy(async () => ({ default: (await import('./pages/run/run.js')).Run }));
const Entities = lazy(async () => ({ default: (await import('./pages/entities/entities.js')).Entities }));
const Entity = lazy(async () => ({ default: (await import('./pages/entities/entity.js')).Entity }));
const Start = lazy(async () => ({ default: (await import('./pages/start/start.js')).Start }));
const Tools = lazy(async () => ({ default: (await import('./pages/tools/tools.js')).Tools }));
const Profile = lazy(async () => ({ default: (await import('./pages/profile/profile.js')).Profile }));

const SECTIONS = { '': 'Overview', runs: 'Runs', entities: 'Entities', start: 'Start', tools: 'Tools' };
const LIVENESS = { live: 'Live', offline: 'Offline: what you see may be old', off: 'Not live: reload to update' };

function pageAt([section = '', reference]: string[]): ReactNode {
  if (section === '') return <Overview />;
  if (section === 'runs') return reference ? <Run reference={reference} /> : <Runs />;
  if (section === 'entities') return reference ? <Entity reference={reference} /> : <Entities />;
  if (section === 'start') return <Start />;
  if (section === 'tools') return <Tools />;
  if (section === 'profile') return <Profile />;
  return (
    <Page title="No such page">
      <Empty title="Nothing is at this address.">
        <a href="#/">Go to the overview.</a>
      </Empty>
    </Page>
  );
}

/** After an upgrade the old page's parts are gone from the server, which a reload mends. */
class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? (
      <Problem error={this.state.error} retry={() => location.reload()} />
    ) : (
      this.props.children
    );
  }
}

export function Shell(): ReactNode {
  const { parts } = usePlace();
  const [me, liveness, main, path] = [useMe(), useLive(), useRef<HTMLElement>(null), parts.join('/')];
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [main, path]);
  const link = (section: string, label: string): ReactNode => (
    <a
      key={section}
      href={linkTo(section ? [section] : [])}
      aria-current={(parts[0] ?? '') === section ? 'page' : undefined}
    >
      {label}
    </a>
  );
  return (
    <>
      <header className="bar">
        <strong>Runlens</strong>
        <nav aria-label="Sections">{Object.entries(SECTIONS).map(([section, label]) => link(section, label))}</nav>
        <span className={`liveness ${liveness === 'live' ? 'good' : 'warn'}`} role="status">
          {LIVENESS[liveness]}
        </span>
        <nav aria-label="Account">
          {link('profile', me.data?.user.slug ?? 'Profile')}
          <button className="plain" onClick={() => void signOut()}>
            Sign out
          </button>
        </nav>
      </header>
      <main ref={main} tabIndex={-1}>
        <Boundary key={path}>
          <Suspense fallback={<Loading />}>{pageAt(parts)}</Suspense>
        </Boundary>
      </main>
    </>
  );
}
