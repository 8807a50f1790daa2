// Keep decisions in localStorage: a digest of the batch, row numbers, codes and times; no text or ID.
// Each report has its own entry, so two tabs of one page do not overwrite each other's decisions.

const STORAGE_NAMESPACE = "skpath-review:";
const STORAGE_PREFIX = `${STORAGE_NAMESPACE}${data.id}:`;
const EXPORT_TIME_KEY = "exported";
const storageState = { hasFailed: false, exportTime: 0 };

/** Call `operation` with localStorage, which throws if the browser blocks it or its quota is exceeded. */
function withStorage(operation) {
  try {
    operation(window.localStorage);
  } catch {
    storageState.hasFailed = true;
  }
}

function storeDecision(report) {
  withStorage((storage) => storage.setItem(STORAGE_PREFIX + report.row, JSON.stringify(report.decision)));
}

function storeExportTime() {
  storageState.exportTime = Date.now();
  withStorage((storage) => storage.setItem(STORAGE_PREFIX + EXPORT_TIME_KEY, storageState.exportTime));
}

function restoreDecisions() {
  withStorage((storage) => {
    storageState.exportTime = Number(storage.getItem(STORAGE_PREFIX + EXPORT_TIME_KEY));
    for (const report of data.reports) {
      const stored = JSON.parse(storage.getItem(STORAGE_PREFIX + report.row));
      if (!stored || stored.time <= report.decision.time) continue;
      const tumor = stored.values[TUMOR_FIELD];
      // A page written again with another model may lack the tumor that the report was moved to.
      if (tumor && !tumor.startsWith("n") && !originalTumors.has(tumor)) stored.values[TUMOR_FIELD] = null;
      report.decision = stored;
    }
  });
  groupTumors();
}

/** Return the keys of other batches' decisions, as {exported, unexported}. */
function listOtherDecisions() {
  let groups = {};
  withStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(STORAGE_NAMESPACE) && !key.startsWith(STORAGE_PREFIX) && /:\d+$/.test(key));
    const getExportTime = (key) => Number(storage.getItem(key.replace(/\d+$/, EXPORT_TIME_KEY)));
    groups = Object.groupBy(keys, (key) => (JSON.parse(storage.getItem(key)).time <= getExportTime(key) ? "exported" : "unexported"));
  });
  return { exported: [], unexported: [], ...groups };
}

/** Free the quota. Only the registrar calls for it, since a page cannot tell whether a download completed. */
function deleteExportedBatches() {
  storageState.hasFailed = false;
  withStorage((storage) => listOtherDecisions().exported.forEach((key) => storage.removeItem(key)));
  data.reports.filter((report) => report.decision.time).forEach(storeDecision);
}

const countUnexported = () => data.reports.filter((report) => report.decision.time > storageState.exportTime).length;
