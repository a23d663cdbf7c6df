/** Names every test that did not run. With FARHAND_NO_SKIPS set, any such test fails the run. */
export default class SkipReporter {
  onInit(vitest) {
    this.filtered = Boolean(vitest.config.testNamePattern);
  }

  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests('skipped')]);
    if (this.filtered || !skipped.length) return;
    console.log(`\n${skipped.length} tests did not run:`);
    for (const test of skipped) console.log(`  ${test.fullName}`);
    if (process.env.FARHAND_NO_SKIPS) process.exitCode = 1;
  }
}
