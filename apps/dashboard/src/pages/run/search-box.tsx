import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';

interface Props {
  label: string;
  value: string | undefined;
  /** On Enter, and when the box is emptied. */
  onSearch: (text: string) => void;
}

export function SearchBox({ label, value = '', onSearch }: Props): ReactNode {
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <form
      className="run-search"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(typed);
      }}
    >
      <input
        type="search"
        aria-label={label}
        placeholder={`${label}, then Enter`}
        value={typed}
        onChange={({ target }) => {
          setTyped(target.value);
          if (target.value === '') onSearch('');
        }}
      />
    </form>
  );
}
