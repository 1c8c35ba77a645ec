/** A variable that tests/e2e/harness/browser.py sets. */
export function setting(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(`${name} is not set: run these tests with ./dev test -R e2e.web`);
  return value;
}
