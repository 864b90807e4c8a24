export const DETAILS_ID = 'run-details';
export const REVEALED = 'runlens-revealed';

/** Brings the part under the tabs onto the screen. A link calls it too, since its address may be the present one. */
export function revealDetails(): void {
  const details = document.getElementById(DETAILS_ID);
  details?.scrollIntoView();
  details?.focus({ preventScroll: true });
  dispatchEvent(new Event(REVEALED));
}
