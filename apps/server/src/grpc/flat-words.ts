/** An operation's hint or complaint about its arguments, reworded for a request that has no `body`. */
export function inFlatWords(text: string): string {
  return text
    .replace(/Merge into body: (?=\{")/, 'Merge into the request: ')
    .replace(
      /^Call run_process with the same arguments(, without )?(?:body\.)?/,
      'Call RunProcess with the same request$1',
    )
    .replace(/^(Set )?body\./, '$1');
}
