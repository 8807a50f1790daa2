// Turn commands into decisions.

const input = getElement("correction");
const lookup = { matches: [], activeIndex: -1 };
let pendingConfirmation = null;

function showMessage(text, isWarning = false) {
  getElement("message").textContent = text;
  getElement("message").classList.toggle("warning", isWarning);
}

function setPendingConfirmation(callback) {
  pendingConfirmation = callback;
  getElement("confirmation").hidden = !callback;
}

/** List the matches of the typed text. Only an exact or a single match is preselected. */
function updateMatches() {
  const text = input.value.trim();
  const task = data.tasks[cursor.field];
  const matches = !text ? [] : task ? searchChoices(task, text) : listTumorChoices(text);
  const activeIndex = matches[0]?.isExact || matches.length === 1 ? 0 : -1;
  if (text && task && !task.kind && !matches[0]?.isExact) matches.push({ code: text, label: text, name: "new label", origin: "unverified" });
  Object.assign(lookup, { matches, activeIndex });
  renderMatches(matches, activeIndex);
}

/** Finish a command: discard the typed text and any pending question, and render the page. */
function refreshPage(message = "") {
  input.value = "";
  updateMatches();
  setPendingConfirmation(null);
  showMessage(message);
  renderPage();
}

function selectReport(report) {
  if (report) Object.assign(cursor, { report, field: findOpenField(report) ?? 0 });
}

/** Return the visible reports after (`step` 1) or before (`step` -1) the selected one, nearest first. */
function listNeighbors(step) {
  const ordered = [...tumors.values()].flat();
  const visible = new Set(listVisibleReports());
  const index = ordered.indexOf(cursor.report);
  return (step > 0 ? ordered.slice(index + 1) : ordered.slice(0, index).reverse()).filter((report) => visible.has(report));
}

function selectNextOpenField() {
  selectReport([cursor.report, ...listNeighbors(1), ...listNeighbors(-1).reverse()].find((report) => !isDone(report)));
}

/** Return the question to ask before `decision` gives the selected report an unlisted combination, or "". */
function checkCombination(decision) {
  const { report } = cursor;
  const [site, histology, behavior] = ["subsite", "histology", "behavior"].map(findTask);
  const isChanged = (field) => field >= 0 && decision.values[field] !== report.decision.values[field];
  const isSettled = (field) => field >= 0 && (decision.values[field] !== null || !isOpen(report, field));
  if (![site, histology, behavior].some(isChanged) || !isSettled(histology)) return "";
  const labels = TASK_FIELDS.map((field) => (isSettled(field) || field === site ? decision.values[field] ?? getDisplayedValue(report, field) : null));
  if (!isUnlisted(labels)) return "";
  const parts = [site, histology, behavior].filter((field) => labels[field])
    .map((field) => `${labels[field]} ${getName(data.tasks[field], labels[field])}`.trim());
  return `The validation list does not have this combination: ${parts.join(" + ")}.`;
}

/** Commit `changes`, after a confirmation if `question` or `checkCombination` calls for one. */
function submitChanges(changes, description, { question = "", staysOnReport = false } = {}) {
  const { report } = cursor;
  const ownDecision = changes.find(([target]) => target === report)?.[1];
  const summary = `${description} · ${formatTumorTitle(report)} · ${formatReport(report)}`;
  const commit = () => {
    commitChanges(changes, summary);
    if (!staysOnReport || !isDone(report)) selectNextOpenField();
    refreshPage(changes.length ? summary : "");
  };
  const questions = [question, ownDecision && checkCombination(ownDecision)].filter(Boolean);
  if (!questions.length) return commit();
  renderMatches([], -1);
  setPendingConfirmation(commit);
  return showMessage(`${questions.join(" ")} Use it anyway?`, true);
}

function describeValues(values) {
  return [...values].map(([field, value]) => (field === TUMOR_FIELD
    ? formatTumor(value, cursor.report) : `${data.tasks[field].name} ${value || "not coded"}`)).join(", ");
}

/** Return a Map from the selected field to `label`. A subsite of another site also sets a task of sites. */
function createValues(label) {
  const values = new Map([[cursor.field, label]]);
  const site = parseSite(cursor.field, label);
  for (const field of TASK_FIELDS) {
    const siteLabel = field !== cursor.field && data.tasks[field].kind === "subsite" && data.tasks[field].byCode.get(site)?.label;
    if (siteLabel && siteLabel !== getDisplayedValue(cursor.report, field)) values.set(field, siteLabel);
  }
  return values;
}

/** Return {values, question} for a choice in the selected field. A histology may also set the behavior. */
function resolveChoice({ code, label, behavior, origin }) {
  const values = createValues(label);
  if (behavior) values.set(findTask("behavior"), behavior);
  const isConfirmed = origin !== "unverified" || data.reports.some((report) => report.decision.values[cursor.field] === label);
  return { values, question: isConfirmed ? "" : `${code} is in neither the training labels nor the code book.` };
}

/** Call `callback` with the resolved text of the box, if any. Text that selects no code is an error. */
function withTypedChoice(callback) {
  if (!input.value.trim()) return callback({ values: new Map(), question: "" });
  const { matches, activeIndex } = lookup;
  const choice = matches[activeIndex] ?? (matches.length === 1 ? matches[0] : undefined);
  if (choice) return callback(resolveChoice(choice));
  const fieldName = data.tasks[cursor.field]?.name ?? "tumor";
  renderMatches(matches, activeIndex);
  return showMessage(matches.length ? "Choose one of the matches, with ↓ or the mouse." : `“${input.value.trim()}” is not a valid ${fieldName}.`, true);
}

/** Decide fields of the selected report. After a correction the report stays selected, for "Accept for tumor". */
function decideValues({ values, question }) {
  const { report } = cursor;
  const changed = new Map([...values].filter(([field, value]) => value !== report.decision.values[field]));
  const isCorrection = [...changed].some(([field, value]) => value && value !== getDisplayedValue(report, field));
  const verb = !isCorrection ? "Recorded" : changed.has(TUMOR_FIELD) ? "Moved to" : "Corrected to";
  const changes = changed.size ? [[report, withValues(report, changed)]] : [];
  submitChanges(changes, `${verb} ${describeValues(changed)}`, { question, staysOnReport: isCorrection });
}

const decideLabel = (label) => decideValues({ values: createValues(label) });

function acceptField(typed) {
  if (typed.values.size) return decideValues(typed);
  const value = getDisplayedValue(cursor.report, cursor.field);
  return value === null ? showMessage("There is no code to accept. Type one, or choose Not coded.", true) : decideLabel(value);
}

function acceptReport({ values: typed, question }) {
  const { report } = cursor;
  const fields = FIELDS.filter((field) => report.decision.values[field] === null && (field !== TUMOR_FIELD || isOpen(report, field)));
  const displayed = fields.map((field) => [field, getDisplayedValue(report, field)]).filter(([, value]) => value !== null);
  decideValues({ values: new Map([...displayed, ...typed]), question });
}

function acceptTumor({ values: typed, question }) {
  if (typed.has(TUMOR_FIELD)) return decideValues({ values: typed });
  const changes = computeTumorChanges(cursor.report, typed);
  const { values } = changes.find(([report]) => report === cursor.report)?.[1] ?? cursor.report.decision;
  const labels = new Map(TASK_FIELDS.filter((field) => values[field] !== null).map((field) => [field, values[field]]));
  return submitChanges(changes, `Recorded ${describeValues(labels)} for ${formatCount(changes.length, "report")}`, { question });
}

function markNotReportable() {
  const { report } = cursor;
  const values = FIELDS.map((field) => (field === TUMOR_FIELD ? report.decision.values[field] : NOT_CODED));
  submitChanges([[report, { values, isNotReportable: true }]], "Not reportable");
}

function clearReport() {
  if (hasDecision(cursor.report)) submitChanges([[cursor.report, NO_DECISION]], "Cleared the decisions", { staysOnReport: true });
}

function selectField(field) {
  if (!listFields(cursor.report).includes(field) || field === cursor.field) return;
  cursor.field = field;
  refreshPage();
}

/** Move through the matches if text is typed, and through the fields otherwise. */
function moveSelection(step) {
  const fieldCount = listFields(cursor.report).length;
  if (!input.value.trim()) return selectField((cursor.field + step + fieldCount) % fieldCount);
  setPendingConfirmation(null);
  lookup.activeIndex = Math.min(Math.max(lookup.activeIndex + step, 0), lookup.matches.length - 1);
  return renderMatches(lookup.matches, lookup.activeIndex);
}

function navigateTo(report) {
  selectReport(report);
  refreshPage();
}

/** Without a typed code, accepting a report that is not reportable confirms that state. */
function runAcceptance(accept) {
  return isExcluded(cursor.report) && !input.value.trim() ? markNotReportable() : withTypedChoice(accept);
}

function askToFreeStorage() {
  setPendingConfirmation(() => {
    deleteExportedBatches();
    refreshPage(storageState.hasFailed ? "The browser still cannot store decisions." : "Decisions are stored again.");
  });
  showMessage("This deletes the exported decisions of other pages from the browser. Do you have all their export files?", true);
}

const ACTIONS = {
  "accept-field": () => runAcceptance(acceptField),
  "accept-report": () => runAcceptance(acceptReport),
  "accept-tumor": () => runAcceptance(acceptTumor),
  "free-storage": askToFreeStorage,
  "not-coded": () => cursor.field !== TUMOR_FIELD && decideLabel(NOT_CODED),
  "not-reportable": markNotReportable,
  "clear-report": clearReport,
  "choose-match": (index) => decideValues(resolveChoice(lookup.matches[index])),
  "choose-alternative": (rank) => {
    const alternative = cursor.field !== TUMOR_FIELD && listAlternatives(cursor.field)[rank];
    if (alternative) decideLabel(alternative[0]);
  },
  "move-report": decideLabel,
  "select-report": (row) => navigateTo(reportsByRow.get(Number(row))),
  "select-field": (field) => selectField(Number(field)),
  "select-tumor-field": () => selectField(TUMOR_FIELD),
  "move-selection": moveSelection,
  "step-report": (step) => navigateTo(listNeighbors(Number(step))[0]),
  scroll: (step) => getElement("case").scrollBy(0, 0.8 * step * getElement("case").clientHeight),
  confirm: () => pendingConfirmation?.(),
  cancel: () => refreshPage(),
  search: () => getElement("search").focus(),
  load: () => getElement("file").click(),
  undo: () => {
    const description = undoLastStep();
    refreshPage(description ? `Undone: ${description}` : "There is nothing to undo.");
  },
  export: () => {
    const reportCount = downloadExport();
    showMessage(reportCount ? `Started the download of ${formatCount(reportCount, "report")}. You can export again at any time.` : "There is no decision to export yet.");
    renderProgress();
  },
};
