// End-to-end tests run the bundle that users run.
export default async function build() {
  await import('../../scripts/build.mjs');
}
