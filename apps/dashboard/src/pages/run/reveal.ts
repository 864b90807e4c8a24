export const DETAILS_ID = 'run-details';

/** Brings the part under the tabs onto the screen. A link calls it too, since its address may be the present one. */
export function revealDetails(): void {
  const details = document.getElementById(DETAILS_ID);
  details?.scrollIntoView();
  details?.focus({ preventScroll: true });
}
