import type { ReactNode } from 'react';

/** These show as nothing, or turn the text around them, so what is read would not be what is sent. */
const UNSEEN = /[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const escaped = (character: string): string =>
  character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const ExactJson = ({ value }: { value: unknown }): ReactNode => (
  <pre>{JSON.stringify(value ?? null, null, 2).replace(UNSEEN, escaped)}</pre>
);
