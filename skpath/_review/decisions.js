// The registrar's decisions. A field is a task or, at index TUMOR_FIELD, the report's tumor.

const NOT_CODED = "";
const TUMOR_FIELD = data.tasks.length;
const TASK_FIELDS = data.tasks.map((_, field) => field);
const FIELDS = [...TASK_FIELDS, TUMOR_FIELD];

/** `values[field]` is null while undecided. `touched` lists each field that was ever decided. */
const NO_DECISION = { values: FIELDS.map(() => null), isNotReportable: false, touched: [], time: 0 };

const reportsByRow = new Map(data.reports.map((report) => [report.row, report]));
const originalTumors = Map.groupBy(data.reports, (report) => report.tumor);
const patients = Map.groupBy(data.reports, (report) => report.patient);
const undoStack = [];
const cursor = { report: data.reports[0], field: 0 };
let tumors = originalTumors;

for (const report of data.reports) report.decision = NO_DECISION;

const getTumor = (report) => report.decision.values[TUMOR_FIELD] ?? report.tumor;
const getSiblings = (report) => tumors.get(getTumor(report));
const isMoved = (report) => getTumor(report) !== report.tumor;
const hasDecision = (report) => report.decision.values.some((value) => value !== null);
const hasLabel = (report) => TASK_FIELDS.some((field) => report.decision.values[field]);
const isExcluded = (report) => report.decision.isNotReportable || (report.isScreenedOut && !hasLabel(report));

/** A tumor's key is a number for a tumor of the input, and "n" plus a row for a new one. */
function getTumorId(key) {
  if (key.startsWith("n")) return `new-${data.id.slice(0, 8)}-${key.slice(1)}`;
  const [report] = originalTumors.get(key);
  return report.hasTumorId ? report.cells.tumor_id : "";
}

function groupTumors() {
  tumors = Map.groupBy(data.reports, getTumor);
}

/** Return whether `field` needs a decision. A move invalidates the codes of all the old tumor's reports, which were read together. */
function isOpen(report, field) {
  if (report.decision.values[field] !== null || isExcluded(report)) return false;
  if (field === TUMOR_FIELD) return Boolean(report.linkReason);
  const { isRequired, isApplicable } = report.codes[field];
  return isApplicable ? isRequired || originalTumors.get(report.tumor).some(isMoved) || report.isScreenedOut : hasNewSite(report);
}

/** Return whether the report was corrected to another site, to which other tasks may apply. */
function hasNewSite(report) {
  return TASK_FIELDS.some((field) => data.tasks[field].kind === "subsite" && report.decision.values[field]
    && parseSite(field, report.decision.values[field]) !== parseSite(field, report.codes[field].code));
}

const findOpenField = (report) => FIELDS.find((field) => isOpen(report, field));
const awaitsScreenAudit = (report) => report.isAudit && isExcluded(report) && !report.decision.isNotReportable;
const isDone = (report) => findOpenField(report) === undefined && !awaitsScreenAudit(report);

function isCorrected(report, field) {
  const label = report.decision.values[field];
  return Boolean(label) && label !== report.codes[field].code;
}

/** Return the latest correction of `field` among the tumor's reports, or undefined. */
function findTumorCorrection(report, field) {
  const corrected = getSiblings(report).filter((sibling) => isCorrected(sibling, field));
  return corrected.sort((first, second) => second.decision.time - first.decision.time)[0]?.decision.values[field];
}

/** Return the value that "Accept" records: the decision, the tumor's correction, the model's code or null. */
function getDisplayedValue(report, field) {
  if (field === TUMOR_FIELD) return getTumor(report);
  if (isExcluded(report)) return report.decision.values[field];
  const correction = isOpen(report, field) ? findTumorCorrection(report, field) : undefined;
  return report.decision.values[field] ?? correction ?? (report.codes[field].code || null);
}

/** Return the distinct labels decided for `field` in the report's tumor. Two or more are a conflict. */
function listTumorLabels(report, field) {
  return [...new Set(getSiblings(report).map((sibling) => sibling.decision.values[field]).filter(Boolean))];
}

/** Return the report's decision with `values`, a Map from field to value, applied. */
function withValues(report, values) {
  const { decision } = report;
  const isReinstated = decision.isNotReportable && TASK_FIELDS.some((field) => values.get(field));
  const kept = isReinstated ? NO_DECISION.values.with(TUMOR_FIELD, decision.values[TUMOR_FIELD]) : decision.values;
  return {
    values: FIELDS.map((field) => (values.has(field) ? values.get(field) : kept[field])),
    isNotReportable: decision.isNotReportable && !isReinstated,
  };
}

/** Replace and store decisions. `changes` holds [report, decision] pairs. */
function setDecisions(changes, time) {
  for (const [report, { values, isNotReportable, time: ownTime }] of changes) {
    const touched = FIELDS.filter((field) => values[field] !== null || report.decision.touched.includes(field));
    // Times increase strictly, so that the order of exports survives a clock adjustment.
    report.decision = { values, isNotReportable, touched, time: time ? Math.max(time, report.decision.time + 1) : ownTime };
    storeDecision(report);
  }
  groupTumors();
}

/** Apply `changes` as one undo step. With `time` 0, each decision keeps its own time. */
function commitChanges(changes, description, time = Date.now()) {
  if (!changes.length) return;
  undoStack.push({ cursor: { ...cursor }, description, previous: changes.map(([report]) => [report, report.decision]) });
  setDecisions(changes, time);
}

/** Revert the last step, and return its description, or undefined if there is none. */
function undoLastStep() {
  const step = undoStack.pop();
  if (!step) return undefined;
  setDecisions(step.previous, Date.now());
  Object.assign(cursor, step.cursor);
  return step.description;
}

/** Return the changes that give the displayed codes of `report`, with `typed` applied, to its tumor. */
function computeTumorChanges(report, typed) {
  const targets = getSiblings(report)
    .filter((sibling) => sibling === report || !(isExcluded(sibling) || isOpen(sibling, TUMOR_FIELD)));
  return targets.flatMap((target) => {
    const values = new Map();
    if (target === report && isOpen(report, TUMOR_FIELD)) values.set(TUMOR_FIELD, getTumor(report));
    for (const field of TASK_FIELDS) {
      const isOwn = typed.has(field) || report.decision.values[field] !== null;
      const correction = isOwn ? undefined : findTumorCorrection(report, field);
      const label = typed.get(field) ?? correction ?? getDisplayedValue(report, field);
      const decided = target.decision.values[field];
      if (label === null || label === decided) continue;
      // The model's code never replaces a decision, and an accepted code that agrees stays the model's.
      const isReplacement = Boolean(label) && label !== (decided ?? target.codes[field].code)
        && (decided === null || (decided !== NOT_CODED && (isOwn || Boolean(correction))));
      if (isReplacement || isOpen(target, field) || (target === report && (decided === null || typed.has(field)))) {
        values.set(field, label);
      }
    }
    return values.size ? [[target, withValues(target, values)]] : [];
  });
}
